"""Task-independent training with Lightning."""
