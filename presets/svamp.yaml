# Train on MAWPS and ASDiv-A (not for commercial use) and test on SVAMP, with all four of the study's solvers.
extends: [math]
data.source: data/catalogue/svamp.yaml
data.validation_share: 0.1
train.watch_test: true
ensemble.gts.epochs: 20
ensemble.graph2tree:
  model: scratch
  solver: {kind: graph2tree, hidden: 256, dropout: 0.3, learning_rate: 0.002}
  learning_rate: 0.002
  epochs: 20
ensemble.seq2seq:
  model: scratch
  solver: {kind: seq2seq, hidden: 256, layers: 1, dropout: 0.3, word_dropout: 0.1, beam: 1}
  learning_rate: 0.01
  batch_size: 16
  epochs: 20
