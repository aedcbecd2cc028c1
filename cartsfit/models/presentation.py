"""What a model adds to the results and the report."""


class Presentation:
    pass
