"""Arithmetic word problems. A row's target is its equation, and its label is that equation's root operation."""
