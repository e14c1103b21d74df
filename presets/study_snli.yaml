# The repairs of sentence pairs, side by side.
extends: [snli, study]
data.max_train_rows: 6000
generate.rows: 150
repair.methods: [graft, coba_vote, human_cad, random]
