"""Fast Bayesian fits of choice and response-time models to trial data."""

__version__ = "0.1.0"
