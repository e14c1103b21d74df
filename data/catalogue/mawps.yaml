name: MAWPS
credit: Koncel-Kedziorski et al., 2016; folds by Patel et al., 2021
licence: MIT (the folds); MAWPS's own has not been checked
columns: {text: Question, label: Equation}
folds:
  - train:
      repository: &svamp arkilpatel/SVAMP@689d7ccac74b9983a2ac7cc3b264f441b99e7c53
      path: data/cv_mawps/fold0/train.csv
      sha256: 0674253e6099813cefbb1d6eae3d2dc784ab6ebfdaf8755f6ebb4b99fc1f6ebe
    test:
      repository: *svamp
      path: data/cv_mawps/fold0/dev.csv
      sha256: bad59cff796b01a87363ea970f1fa80c15f56ff5f4388143aadbdc3feaf5f990
  - train:
      repository: *svamp
      path: data/cv_mawps/fold1/train.csv
      sha256: ad8846861202060f2dfcb8423d23218cbf6a4a67010d4d4d939b9df61b2d34b0
    test:
      repository: *svamp
      path: data/cv_mawps/fold1/dev.csv
      sha256: 31362cb8741f9fc11b470b224478902ae27ab762bdd82bcb08a9c945d5947422
  - train:
      repository: *svamp
      path: data/cv_mawps/fold2/train.csv
      sha256: b137a07367e1b3cd9556fae7b9e17fb5e23836e1e6dc9357719049ebc8860c62
    test:
      repository: *svamp
      path: data/cv_mawps/fold2/dev.csv
      sha256: fae4f08a24a23123612ca5bb960e4f9aa7202c856344a59ab7adea424dfc670d
  - train:
      repository: *svamp
      path: data/cv_mawps/fold3/train.csv
      sha256: fb1e286a94feed24a41c5560095e21a33d61888c7c27a355e6ccef725deaf084
    test:
      repository: *svamp
      path: data/cv_mawps/fold3/dev.csv
      sha256: 5ac76e5559cdde0aa8bcac77eb9af46b9b0230f00661ad0257dbd58a1567a323
  - train:
      repository: *svamp
      path: data/cv_mawps/fold4/train.csv
      sha256: 9194364265a42e0f146cc73f514c806c5d322827cd025a474ded33af076837bb
    test:
      repository: *svamp
      path: data/cv_mawps/fold4/dev.csv
      sha256: 1bb9164e6ba93fdc1bffddd8544c20cddc3c195a299b0b6c6893c2a760c3434b
