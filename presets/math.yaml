# Word problems: the bundled sample, until data.source names your file.
# The token budget and repair.steps each come to about a quarter of an hour for roberta-base on two cores.
task: {kind: math, description: null, labels: {}}
data.source: data/catalogue/sample_problems.yaml
data.columns: {text: null, pair: null, label: null, split: null, group: null, time: null}
data.rename_labels: {}
data.cutoff: null
data.fold: 0
data.keep_overlap: false
data.validation_share: 0.15
tests: {}
ensemble:
  roberta:
    model: FacebookAI/roberta-base
    solver: {kind: graph2tree, hidden: 384, layers: 0, dropout: 0.1, word_dropout: 0}
    learning_rate: 0.00005
    epochs: 24
    batch_size: 16
    token_budget: 430000
  gts:
    model: scratch
    solver: {kind: gts, hidden: 256, dropout: 0.3, learning_rate: 0.002}
    learning_rate: 0.002
    epochs: 30
  constrained:
    model: scratch
    solver: {kind: constrained, hidden: 256, layers: 1, dropout: 0.1, word_dropout: 0.1, beam: 1}
    learning_rate: 0.03
    batch_size: 16
    epochs: 30
train.watch_test: false
candidates.max_phrases: 60
perturb.max_copies: 5
repair.member: roberta
repair.methods: [variations]
repair.steps: 1050
evaluate.probe_rows: 1000
evaluate.member_rows: 1000
