"""Repair methods, each of which generates additional training rows."""
