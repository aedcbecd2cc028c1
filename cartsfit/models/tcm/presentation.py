"""What the model adds to the results and the report."""

from cartsfit.models.presentation import Presentation


class TcmPresentation(Presentation):
    pass
