"""What the model adds to the results and the report."""

from cartsfit.models.presentation import Presentation
from cartsfit.models.tasks.labels import CAR_LEVELS


class TcmPresentation(Presentation):
    title = "the temporal context model of Darby and Sederberg (2022), with a Wiener diffusion,"
    level_labels = CAR_LEVELS
    labels = {  # noqa: RUF012
        "rho": "context change ρ",
        "lambda": "familiarity ceiling λ",
        "alpha": "learning rate α",
        "kappa": "unlearning κ",
        "gamma": "mismatch weight γ",
        "tau": "familiarity scale τ",
        "nu": "criterion ν",
        "a": "boundary separation a",
        "w": "start point w",
        "pair_type": "pair type",
    }
    always_averaged = ("t0",)
