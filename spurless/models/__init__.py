"""Task-independent model protocols, loading and batching."""
