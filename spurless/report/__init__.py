"""Rendering of audit results: the HTML report, the terminal summary, the model card and metrics.json."""
