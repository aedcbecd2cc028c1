"""What the commands other than `fit` compute: from a study, or from its stored draws."""
