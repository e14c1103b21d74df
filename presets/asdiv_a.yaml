# One of ASDiv-A's five folds, by data.fold. Not for commercial use.
extends: [math]
data.source: data/catalogue/asdiv_a.yaml
data.validation_share: 0.1
train.watch_test: true
