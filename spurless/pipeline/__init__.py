"""One module per stage: a function of values, and `run_stage`, which loads its inputs and saves its outputs."""
