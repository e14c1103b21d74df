# Film reviews, also tested on people's revisions that flip the label.
data.source: data/catalogue/imdb.yaml
data.columns: {text: null, pair: null, label: null, split: null, group: null, time: null}
data.rename_labels: {}
data.cutoff: null
task: {kind: classification, description: null, labels: {}}
tests:
  revised: data/catalogue/imdb_paired.yaml
  gender_people: data/catalogue/gender_people.yaml
  gender_identity: data/catalogue/gender_identity.yaml
# On validation rows of study_imdb, graft gains nearly as much as people's flips.
repair.methods: [auto, graft]
generate.rows: 150
