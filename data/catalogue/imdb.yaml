name: IMDb
credit: Kaushik, Hovy and Lipton, 2020
licence: Apache-2.0 (repository)
description: Decide whether a film review is positive or negative.
columns: {text: Text, label: Sentiment}
rename_labels: {Negative: negative, Positive: positive}
replace_text: {"<br />": " "}
revised_in: [imdb_paired.yaml]
files:
  train:
    repository: acmi-lab/counterfactually-augmented-data@6f232a1d2a11462a30ce08fb4825b734ab30828e
    path: sentiment/orig/train.tsv
    sha256: adccf2763b67ddbfbd4571b7ee96c9bb689e98c4295e779151148c014b2b1050
  validation:
    repository: acmi-lab/counterfactually-augmented-data@6f232a1d2a11462a30ce08fb4825b734ab30828e
    path: sentiment/orig/dev.tsv
    sha256: d7b815d31ddc6eed7bdeb9dc78e18db88ebb22dd347cf72cc797791edfd7bab0
  test:
    repository: acmi-lab/counterfactually-augmented-data@6f232a1d2a11462a30ce08fb4825b734ab30828e
    path: sentiment/orig/test.tsv
    sha256: 35e8fab251220685ae47f95ef86bad1fd7fa0017a6ce4afe803ab18a71ff61ff
