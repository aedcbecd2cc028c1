"""Hierarchical logistic and linear regressions on any trial table."""
