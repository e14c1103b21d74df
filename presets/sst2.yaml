# Film review sentences, also tested on reviews of other things.
data.source: data/catalogue/sst2.yaml
data.columns: {text: null, pair: null, label: null, split: null, group: null, time: null}
data.rename_labels: {}
data.cutoff: null
task: {kind: classification, description: null, labels: {}}
tests:
  amazon: data/catalogue/amazon.yaml
  yelp: data/catalogue/yelp.yaml
  cr: data/catalogue/cr.yaml
  gender_people: data/catalogue/gender_people.yaml
  gender_identity: data/catalogue/gender_identity.yaml
# The best on the validation rows of study_sst2, though not clearly.
repair.methods: [auto, coba_vote]
