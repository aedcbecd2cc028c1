"""Adaptive MCMC on arrays. Axes are [row, coordinate, chain]; a row is usually a person."""
