"""Computing blocks and partitions on a Dask cluster."""
