name: IMDb with human-written flips
credit: Kaushik, Hovy and Lipton, 2020
licence: Apache-2.0 (repository)
description: Decide whether a film review is positive or negative.
columns: {text: Text, label: Sentiment}
rename_labels: {Negative: negative, Positive: positive}
replace_text: {"<br />": " "}
adjacent_pairs: true
files:
  train:
    repository: acmi-lab/counterfactually-augmented-data@6f232a1d2a11462a30ce08fb4825b734ab30828e
    path: sentiment/combined/paired/train_paired.tsv
    sha256: 7ac50ca3d70890f80e11ee59955cdbfc43f26b5078d0603717817ab224d2af18
  validation:
    repository: acmi-lab/counterfactually-augmented-data@6f232a1d2a11462a30ce08fb4825b734ab30828e
    path: sentiment/combined/paired/dev_paired.tsv
    sha256: 4c2d8a70cbce23eba27fb1f0bb5043cf044811912435cf8d10c3ea6fc7a51363
  test:
    repository: acmi-lab/counterfactually-augmented-data@6f232a1d2a11462a30ce08fb4825b734ab30828e
    path: sentiment/combined/paired/test_paired.tsv
    sha256: 9534b20850205c59015b313983cae7afb31c54c04ffcbd19cea7f1bce5011275
