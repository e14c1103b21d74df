"""Launchers of the Prefect flows. Their code is in `spurless.orchestration`."""
