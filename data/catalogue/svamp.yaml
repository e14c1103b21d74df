name: SVAMP, trained on MAWPS and ASDiv-A
credit: Patel et al., 2021; Koncel-Kedziorski et al., 2016; Miao et al., 2020
licence: MIT (SVAMP); CC BY-NC 4.0 (the ASDiv-A training rows); MAWPS's own has not been checked
columns: {text: Question, label: Equation}
files:
  train:
    repository: &svamp arkilpatel/SVAMP@689d7ccac74b9983a2ac7cc3b264f441b99e7c53
    path: data/mawps-asdiv-a_svamp/train.csv
    sha256: c761cdc6390a67a285c6c346a2931f61bc8f47430eceaeb123cc3d0263efa821
  test:
    repository: *svamp
    path: data/mawps-asdiv-a_svamp/dev.csv
    sha256: 978425fa0820a147a20d3cb305a571d77b8ba0d1ccec4a96dd1470bf0079c338
# The files have no key to the codes. These names follow the order of the paper's table.
slices:
  - column: Variation Type
    heading: category
    names: {"1": question sensitivity, "2": reasoning ability, "3": structural invariance}
  - column: Variation Type
    heading: variation
    names:
      "11": same object, different structure
      "12": different object, same structure
      "13": different object, different structure
      "21": add relevant information
      "22": change information
      "23": invert operation
      "31": change order of objects
      "32": change order of phrases
      "33": add irrelevant information
