name: EDOS
credit: Kirk, Yin, Vidgen and Röttger, 2023
licence: CC0 1.0
description: Decide whether a social media post is sexist.
columns: {text: text, label: label_sexist, split: split}
files:
  all:
    repository: rewire-online/edos@b1f1fbcca9d42de0395432ada8fcfb5c35f68c77
    path: data/edos_labelled_aggregated.csv
    sha256: 607bdbb766e1803a28f0eb8fc21c14b6b9dfa20039f726ba6767438584b47f9b
