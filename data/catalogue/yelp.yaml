name: Yelp review sentences
credit: Kotzias, Denil, de Freitas and Smyth, 2015
licence: CC BY 4.0 (repository)
description: Decide whether a restaurant review is positive or negative.
format: text_tab_label
rename_labels: {"0": negative, "1": positive}
files:
  all:
    repository: microsoft/ML-Server-Python-Samples@602efb8f561998d438fed0c51f63a6ecd3077248
    path: microsoftml/202/data/sentiment_analysis/yelp_labelled.txt
    sha256: c76468b7b5c6e56a0804d728345c5f84aa2142ddb214420f61cc9cfd4c00d2ea
