name: COVID-19 posts
credit: CONSTRAINT 2021 shared task, arXiv 2011.03327
licence: MIT (a participant's repository); the data states none
description: Decide whether a social media post about COVID-19 is real or fake news.
columns: {text: tweet, label: label}
files:
  train:
    repository: diptamath/covid_fake_news@030deba36d118c124709fd72d7d5f14c7bc69053
    path: data/Constraint_Train.csv
    sha256: 441f3985bb76eb69d1e488cf292f80add96c4dddfa43ba7c060889607837ddce
  validation:
    repository: diptamath/covid_fake_news@030deba36d118c124709fd72d7d5f14c7bc69053
    path: data/Constraint_Val.csv
    sha256: c610931d0641fe1d9b9495c453f99ae7aa45bf294c7db6333ec84ecebb0b6c3c
  test:
    repository: diptamath/covid_fake_news@030deba36d118c124709fd72d7d5f14c7bc69053
    path: data/english_test_with_labels.csv
    sha256: 7152fc681884a22013218c5dd9a73c6fd99d4b084705723e1e49d18c97ca8281
