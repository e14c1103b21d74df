# CoBA's four classifiers, trained in full, and a flip of every training row. Use it after a data set's preset, on a GPU.
# The paper's training settings are unknown; these are the usual ones for each model.
ensemble:
  bert_base: {model: google-bert/bert-base-uncased, learning_rate: 0.00002, epochs: 3}
  bert_large: {model: google-bert/bert-large-uncased, learning_rate: 0.00002, epochs: 3}
  roberta_large: {model: FacebookAI/roberta-large, learning_rate: 0.00001, epochs: 3}
  distilbert: {model: distilbert/distilbert-base-uncased, learning_rate: 0.00005, epochs: 3}
train.max_tokens: 512
attribute.lime_samples: 1000
generate.rows: 1000000
repair.member: bert_base
repair.methods: [coba_vote, coba_llm]
repair.strengths: [1]  # The methods as published.
repair.more_seeds: [1, 2]
