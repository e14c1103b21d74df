# No invented labels and no language model. Every new project starts with this.
repair.methods: [rebalance]
