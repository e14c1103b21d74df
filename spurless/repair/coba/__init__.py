"""Counterbias augmentation (Jin et al., 2025): label flips generated through semantic triples."""
