name: ASDiv-A
credit: Miao et al., 2020; processed by Patel et al., 2021
licence: CC BY-NC 4.0
columns: {text: Question, label: Equation}
folds:
  - train:
      repository: &svamp arkilpatel/SVAMP@689d7ccac74b9983a2ac7cc3b264f441b99e7c53
      path: data/cv_asdiv-a/fold0/train.csv
      sha256: 5c711c9150712141bfde68abf5ee4aecb610563325901320aef41e1e5ecf6c84
    test:
      repository: *svamp
      path: data/cv_asdiv-a/fold0/dev.csv
      sha256: 0813a90f336147b1229a6d1d133c29f7e585cb27cafd651976bb94449a4b81c0
  - train:
      repository: *svamp
      path: data/cv_asdiv-a/fold1/train.csv
      sha256: 77046a465a3e693b4b241dcbce2fe2cba7c9d3d253201e5e125273f6f95ade8a
    test:
      repository: *svamp
      path: data/cv_asdiv-a/fold1/dev.csv
      sha256: 2432c24452fceb43c76f081342ebcd0e7b0f5776cb2908e621eeb4e2fad3cd17
  - train:
      repository: *svamp
      path: data/cv_asdiv-a/fold2/train.csv
      sha256: 25a7e1b542fb6c39181ab6005ec9e1eb68d049f0ca4367c87837d299feef3cd8
    test:
      repository: *svamp
      path: data/cv_asdiv-a/fold2/dev.csv
      sha256: 63da38010296031a123c0bd9cb80701870f1e31fdf06a88442b3ab6500b36b84
  - train:
      repository: *svamp
      path: data/cv_asdiv-a/fold3/train.csv
      sha256: 618e38871a3b82b184f47c301cae011b16ba1d0d2062017e51899490d071d846
    test:
      repository: *svamp
      path: data/cv_asdiv-a/fold3/dev.csv
      sha256: 7a45f3d18353e4ea8ffa2d1cb238e80068ad3bb5dbed4303231b3af0836d78e2
  - train:
      repository: *svamp
      path: data/cv_asdiv-a/fold4/train.csv
      sha256: caf82cc29dafe77dda0aac8bf8af5c363c666e0e1480fbaedc47c504384b76fa
    test:
      repository: *svamp
      path: data/cv_asdiv-a/fold4/dev.csv
      sha256: b9fe1aacddc34ec2caed5e0c35faff2681198431b021d13e16dc2e7c61ec6ecb
