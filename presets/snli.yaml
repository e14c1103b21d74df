# Sentence pairs, also tested on people's revisions of either side.
data.source: data/catalogue/snli.yaml
data.columns: {text: null, pair: null, label: null, split: null, group: null, time: null}
data.rename_labels: {}
data.cutoff: null
task: {kind: classification, description: null, labels: {}}
tests:
  revised_premise: data/catalogue/snli_revised_premise.yaml
  revised_hypothesis: data/catalogue/snli_revised_hypothesis.yaml
repair.methods: [auto, graft]
generate.rows: 150
