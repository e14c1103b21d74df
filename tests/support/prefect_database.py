"""What a workspace's Prefect server has stored."""

import sqlite3
from contextlib import closing


def query_prefect(project, query):
    """Return the rows of `query`, or with None a dump of the whole database."""
    with closing(sqlite3.connect(project.directory.parent / "prefect/prefect.db")) as database:
        return "\n".join(database.iterdump()) if query is None else database.execute(query).fetchall()
