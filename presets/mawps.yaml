# One of MAWPS's five folds, by data.fold. As in the SVAMP study, training keeps the wordings that the test fold shares.
extends: [math]
data.source: data/catalogue/mawps.yaml
data.keep_overlap: true
data.validation_share: 0.1
train.watch_test: true
