name: Fairness templates about an identity
credit: Czarnowska, Vyas and Shah, 2021
licence: Apache-2.0
columns: {text: TEMPLATE, label: SENT}
rename_labels: {"0": negative, "1": "", "2": positive}  # A two-class model has no answer for the neutral ones.
gender_templates: true
files:
  test:
    repository: amazon-science/generalized-fairness-metrics@4e24cf02101c86c960b2453406ab7c448d528753
    path: templates/generic_templates.csv
    sha256: c3b1bd3d14524014ffd636ebab30fa434d5dedb10ff472cb899994fcfc7462fe
