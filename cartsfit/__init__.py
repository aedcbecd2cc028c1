"""Fast Bayesian fits of choice and response-time models to trial data."""

__version__ = "0.2.0"
