# Customer messages in 77 intents.
data.source: data/catalogue/banking77.yaml
data.columns: {text: null, pair: null, label: null, split: null, group: null, time: null}
data.rename_labels: {}
data.cutoff: null
task: {kind: classification, description: null, labels: {}}
tests: {}
