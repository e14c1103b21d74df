name: SNLI (20,000-pair subset)
credit: Bowman et al., 2015; subset by Qiu et al., 2024
licence: CC BY-SA 4.0 (SNLI); the repository states none
description: Decide whether the first sentence entails the second, contradicts it, or neither.
columns: {text: sentence1, pair: sentence2, label: gold_label}
revised_in: [snli_revised_hypothesis.yaml, snli_revised_premise.yaml]
files:
  train:
    repository: Siki-cloud/PairCFR@644bf19da4a9b96be7246553d8c1d88c31df6662
    path: runsnli/data/snli/train.tsv
    sha256: ee5dcf86f217df7b36f83ce31d3e28c0e0785ec9d9d00808015146a8dd626cee
  validation:
    repository: Siki-cloud/PairCFR@644bf19da4a9b96be7246553d8c1d88c31df6662
    path: runsnli/data/snli/dev.tsv
    sha256: 265d1bcf2118217f9dbe8d2323648e60272ac767cca03530b27134a8c89f7091
  test:
    repository: Siki-cloud/PairCFR@644bf19da4a9b96be7246553d8c1d88c31df6662
    path: runsnli/data/snli/test.tsv
    sha256: 931c0e8570704097746a3892086623d2e3333faea51b7ffd7c49257c998860a7
