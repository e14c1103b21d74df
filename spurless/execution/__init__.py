"""Child processes, terminal output, and resumable work in shards: in this process or on a Dask cluster."""
