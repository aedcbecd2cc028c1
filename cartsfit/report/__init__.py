"""The report: figures, tables and a methods paragraph, on one offline page."""
