"""Decision rules: what a trial's latent values mean for its outcome."""
