# One model, so no second opinion and no vote.
ensemble:
  minilm: {model: sentence-transformers/all-MiniLM-L6-v2, learning_rate: 0.0001, epochs: 4, token_budget: 250000}
repair.member: minilm
