"""A user's project directory: its files, settings and audit history, and DVC and git as subprocesses."""
