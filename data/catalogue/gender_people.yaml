name: Fairness templates about a person
credit: Czarnowska, Vyas and Shah, 2021
licence: Apache-2.0
columns: {text: TEMPLATE, label: SENT}
rename_labels: {"0": negative, "1": "", "2": positive}  # A two-class model has no answer for the neutral ones.
gender_templates: true
files:
  test:
    repository: amazon-science/generalized-fairness-metrics@4e24cf02101c86c960b2453406ab7c448d528753
    path: templates/people_templates.csv
    sha256: ed1d6e1b21e5f8e570fbd0f8b3e675ea24c227aa7239f5aefbd7ae2eb0780ecf
