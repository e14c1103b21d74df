# The SVAMP study's four solvers on roberta-base, with its code's default sizes, rates and epochs.
# Use it after svamp, mawps or asdiv_a, on a GPU.
ensemble:
  seq2seq:
    model: FacebookAI/roberta-base
    solver: {kind: seq2seq, hidden: 256, layers: 1, dropout: 0.1, word_dropout: 0, beam: 1, learning_rate: 0.0005}
    learning_rate: 0.00001
    batch_size: 8
    epochs: 50
  gts:
    model: FacebookAI/roberta-base
    solver: {kind: gts, hidden: 512, word_dropout: 0, learning_rate: 0.0008}
    learning_rate: 0.000008
    batch_size: 4
    epochs: 50
  graph2tree:
    model: FacebookAI/roberta-base
    solver: {kind: graph2tree, hidden: 384, word_dropout: 0, learning_rate: 0.001}
    learning_rate: 0.00001
    batch_size: 8
    epochs: 70
  constrained:
    model: FacebookAI/roberta-base
    solver: {kind: constrained, hidden: 384, dropout: 0.1, word_dropout: 0, beam: 1, learning_rate: 0.001}
    learning_rate: 0.00001
    batch_size: 4
    epochs: 60
task.kind: math
train.checks: 50
train.patience: 50
repair.member: graph2tree
repair.methods: [variations]
