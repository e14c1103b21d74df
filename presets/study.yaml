# What the experiments of docs/results.md share: three seeds, and a brief diagnosis by small models.
ensemble:
  minilm: {model: sentence-transformers/all-MiniLM-L6-v2, learning_rate: 0.0001, epochs: 4, token_budget: 250000}
  minilm_l12: {model: sentence-transformers/all-MiniLM-L12-v2, learning_rate: 0.0001, epochs: 1, token_budget: 50000}
  e5: {model: intfloat/e5-small-v2, learning_rate: 0.0001, epochs: 1, token_budget: 50000}
train.checks: 1
train.validation_rows: 200
candidates.max_phrases: 50
coba.same_label_share: 0
repair.member: minilm
repair.strengths: [1]  # The methods as published.
repair.more_seeds: [1, 2]
evaluate: {probe_rows: 100, validation_rows: 1000, member_rows: 100}
