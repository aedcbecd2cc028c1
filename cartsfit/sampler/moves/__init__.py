"""Proposals. Each gives new positions and the log of its Hastings ratio; walkers.py accepts or rejects."""
