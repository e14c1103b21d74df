# The bundled reviews, with three planted shortcuts.
data.source: data/catalogue/sample.yaml
data.columns: {text: null, pair: null, label: null, split: null, group: null, time: null}
data.rename_labels: {}
data.cutoff: null
task: {kind: classification, description: null, labels: {}}
tests: {}
