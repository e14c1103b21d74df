# The repairs of long reviews, side by side. Without CoBA's vote, one model is enough.
extends: [imdb, study]
tests.amazon: data/catalogue/amazon.yaml
tests.yelp: data/catalogue/yelp.yaml
ensemble:
  minilm: {model: sentence-transformers/all-MiniLM-L6-v2, learning_rate: 0.00005, epochs: 1, batch_size: 8}
train.validation_rows: 30
candidates.max_phrases: 20
generate.rows: 150
quality.rows: 30
repair.methods: [graft, human_cad, random]
