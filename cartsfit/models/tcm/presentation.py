"""What the model adds to the results and the report."""

from cartsfit.models.presentation import Presentation
from cartsfit.models.tasks.labels import CAR_LEVELS


class TcmPresentation(Presentation):
    title = "the temporal context model of Darby and Sederberg (2022), with a Wiener diffusion,"
    level_labels = CAR_LEVELS
    always_averaged = ("t0",)
