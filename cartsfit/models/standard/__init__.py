"""The field's standard models, in which no trial depends on another: see docs/standard-models.md."""
