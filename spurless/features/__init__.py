"""Properties of a row that a model can use as a shortcut."""
