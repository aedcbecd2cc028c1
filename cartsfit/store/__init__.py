"""The results folder: draws, provenance and locks."""
