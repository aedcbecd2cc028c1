"""The summary, contrasts and derived tables that every fit ends with."""
