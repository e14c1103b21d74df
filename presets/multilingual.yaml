# One encoder for some 50 languages.
ensemble:
  multilingual:
    model: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2
    learning_rate: 0.0001
    epochs: 4
    token_budget: 250000
repair.member: multilingual
quality.perplexity_model: null
