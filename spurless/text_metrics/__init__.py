"""Metrics for generated text: overlap with references, diversity, fluency and human ratings."""
