name: Customer Reviews (CR)
credit: Hu and Liu, 2004; packaged by Harvard NLP
licence: MIT (repository); the data states none
description: Decide whether a product review is positive or negative.
format: label_space_text
rename_labels: {"0": negative, "1": positive}
files:
  all:
    repository: harvardnlp/sent-conv-torch@d61ded09c99c0199d8c5bca946cd65864de2b296
    path: data/custrev.all
    sha256: a3839a79bd3285177a07158c6104b49038a7a06ab2abe897734cde5d22e5e325
