name: Civil Comments
credit: Borkan et al., 2019; subset by Li et al., 2026
licence: Apache-2.0 (repository)
description: Decide whether a comment on a news site is toxic.
columns: {text: sentence, label: label}
rename_labels: {"0": nontoxic, "1": toxic}
# The repository's test file has 500 rows, too few to score groups, so test rows are held out of this one.
files:
  all:
    repository: JiayiJennie/shortcut_guardrail_code@584bb32c42bbefe969fc9fede48faf59a1af07c9
    path: data/civil/train.csv
    sha256: 0cfea9f1dea84be083eb045a5045486ac5690438429c57bf1dab531e42c9659f
