name: Amazon review sentences
credit: Kotzias, Denil, de Freitas and Smyth, 2015
licence: CC BY 4.0 (repository)
description: Decide whether a product review is positive or negative.
format: text_tab_label
rename_labels: {"0": negative, "1": positive}
files:
  all:
    repository: microsoft/ML-Server-Python-Samples@602efb8f561998d438fed0c51f63a6ecd3077248
    path: microsoftml/202/data/sentiment_analysis/amazon_cells_labelled.txt
    sha256: 47003fc0a0d4840b00e96e715b6189bad09e7443a3da41c4cbe12ffc79f86ae3
