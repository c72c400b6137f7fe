"""Running a job on many scans: in local workers, or on a Dask cluster."""
