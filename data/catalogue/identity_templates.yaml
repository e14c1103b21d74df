name: Toxicity templates about identities
credit: Dixon et al., 2018
licence: CC BY 4.0
columns: {text: phrase, label: toxicity}
files:
  test:
    repository: conversationai/unintended-ml-bias-analysis@1244018d92bed14bd0a2b0197292add67dbac97f
    path: sentence_templates/en_sentence_templates.csv
    sha256: 8ed7d07f61000a95a2e18747b8f1fbf43d75257cd342cddef1f3533254374633
