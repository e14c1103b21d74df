"""Relevance and label judgments by pretrained models that take no part in training."""
