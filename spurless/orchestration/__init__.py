"""Prefect flows over the DVC pipeline. No other package imports Prefect."""
