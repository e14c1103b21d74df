# Also repair with flips of the label, which a language model writes.
repair.methods: [rebalance, coba, coba_rebalance]
generate.rows: 200
