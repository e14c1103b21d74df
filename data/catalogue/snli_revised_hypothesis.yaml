name: SNLI with human revisions of the hypothesis
credit: Kaushik, Hovy and Lipton, 2020; Bowman et al., 2015
licence: Apache-2.0 (repository); the text derives from SNLI, CC BY-SA 4.0
description: Decide whether the first sentence entails the second, contradicts it, or neither.
columns: {text: sentence1, pair: sentence2, label: gold_label}
files:
  train:
    repository: acmi-lab/counterfactually-augmented-data@6f232a1d2a11462a30ce08fb4825b734ab30828e
    path: NLI/revised_hypothesis/train.tsv
    sha256: f2ce2d504263308d316b8c7cc17a101291f2aba11fcd55cf402299172508821b
    revises:
      repository: acmi-lab/counterfactually-augmented-data@6f232a1d2a11462a30ce08fb4825b734ab30828e
      path: NLI/original/train.tsv
      sha256: 016b1657b1c0eb89e163aa194e5e2da6ca890fd6e97ee42c33de914e7e0a7ce6
  validation:
    repository: acmi-lab/counterfactually-augmented-data@6f232a1d2a11462a30ce08fb4825b734ab30828e
    path: NLI/revised_hypothesis/dev.tsv
    sha256: 9111cba776aa125900e8c2bae73db86540398d735cfcf7f9f15d49bb5ec20d31
    revises:
      repository: acmi-lab/counterfactually-augmented-data@6f232a1d2a11462a30ce08fb4825b734ab30828e
      path: NLI/original/dev.tsv
      sha256: 27ef042f87b7181c79609b56734caed8fb9c09ba2627d0fe876f7248141fdff7
  test:
    repository: acmi-lab/counterfactually-augmented-data@6f232a1d2a11462a30ce08fb4825b734ab30828e
    path: NLI/revised_hypothesis/test.tsv
    sha256: eff28a3c8c4a99150a81b36ad1c4840a9ea91ad0f488e514b1c143d12a4032b5
    revises:
      repository: acmi-lab/counterfactually-augmented-data@6f232a1d2a11462a30ce08fb4825b734ab30828e
      path: NLI/original/test.tsv
      sha256: 07154b31ea7cf1bb0ac33e37bec143b928edbf2c964a73988973e5c0fe039b07
