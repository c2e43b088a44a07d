"""Other ways to make a run's calls: the providers' batch APIs, and a Dask cluster."""
