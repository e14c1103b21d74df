"""One interface to an instruction-tuned language model, run locally or behind an endpoint."""
