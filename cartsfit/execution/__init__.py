"""Workers, shards and SLURM."""
