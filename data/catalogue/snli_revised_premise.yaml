name: SNLI with human revisions of the premise
credit: Kaushik, Hovy and Lipton, 2020; Bowman et al., 2015
licence: Apache-2.0 (repository); the text derives from SNLI, CC BY-SA 4.0
description: Decide whether the first sentence entails the second, contradicts it, or neither.
columns: {text: sentence1, pair: sentence2, label: gold_label}
files:
  train:
    repository: acmi-lab/counterfactually-augmented-data@6f232a1d2a11462a30ce08fb4825b734ab30828e
    path: NLI/revised_premise/train.tsv
    sha256: 8d5875ce955c7f0f6a6e631c19feb2ca2cfdeb73042c8f507debcf0eb4e5947d
    revises:
      repository: acmi-lab/counterfactually-augmented-data@6f232a1d2a11462a30ce08fb4825b734ab30828e
      path: NLI/original/train.tsv
      sha256: 016b1657b1c0eb89e163aa194e5e2da6ca890fd6e97ee42c33de914e7e0a7ce6
  validation:
    repository: acmi-lab/counterfactually-augmented-data@6f232a1d2a11462a30ce08fb4825b734ab30828e
    path: NLI/revised_premise/dev.tsv
    sha256: 71574ca354961e571c6d7008cbe1eabcc1c1e955a926db6d11a1cb9657cf5033
    revises:
      repository: acmi-lab/counterfactually-augmented-data@6f232a1d2a11462a30ce08fb4825b734ab30828e
      path: NLI/original/dev.tsv
      sha256: 27ef042f87b7181c79609b56734caed8fb9c09ba2627d0fe876f7248141fdff7
  test:
    repository: acmi-lab/counterfactually-augmented-data@6f232a1d2a11462a30ce08fb4825b734ab30828e
    path: NLI/revised_premise/test.tsv
    sha256: 808f4689dcfe71da62bc9395260fe45dd6f3771f0d867783dff913cb8d2fe7aa
    revises:
      repository: acmi-lab/counterfactually-augmented-data@6f232a1d2a11462a30ce08fb4825b734ab30828e
      path: NLI/original/test.tsv
      sha256: 07154b31ea7cf1bb0ac33e37bec143b928edbf2c964a73988973e5c0fe039b07
