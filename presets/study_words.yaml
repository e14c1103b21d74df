# The word importance of study_sst2's four models, without its repairs.
extends: [study_sst2]
tests: {}
repair.methods: [rebalance, random]
repair.more_seeds: []
