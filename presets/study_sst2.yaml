# Every repair of short sentences, side by side.
extends: [sst2, study]
# So few rows let every method train from the start on two cores.
data.max_train_rows: 500
ensemble.minilm_l12.epochs: 3
ensemble.e5.epochs: 3
ensemble.t5: {model: google-t5/t5-small, learning_rate: 0.0003, epochs: 3, token_budget: 50000}
candidates.random_examples: 100
candidates.explained_tokens: 8000
generate.rows: 40
autocad.steps: 64
repair.methods: [graft, eda, auggpt, autocad, coba_vote, coba_llm, random]
