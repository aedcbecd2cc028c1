"""Formulas to named coefficients, with their links and priors."""
