"""Running a comparison's jobs: here, in worker processes or on a cluster."""
