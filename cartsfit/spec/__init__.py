"""YAML to one validated, immutable object; priors and links."""
