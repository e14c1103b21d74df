"""Per-row predictions, the metrics derived from them and the recommended model."""
