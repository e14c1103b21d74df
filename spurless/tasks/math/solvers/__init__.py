"""The solvers of the SVAMP study: an encoder, a tree or sequence decoder, and a shared beam search."""
