"""The study, its log density, and one unit's run."""
