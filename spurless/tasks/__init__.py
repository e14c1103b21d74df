"""Task-specific code: one package per task, listed in `registry`."""
