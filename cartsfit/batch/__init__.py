"""Fitting a whole study: units, the result store, workers, shards and SLURM."""
