"""What the model adds to the results and the report."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

import numpy as np

from cartsfit.models.presentation import Presentation, Report
from cartsfit.models.tasks.labels import CAR_LEVELS
from cartsfit.models.tcm import figures

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cartsfit.models.tcm.model import TemporalContext


class TcmPresentation(Presentation):
    title = "the temporal context model of Darby and Sederberg (2022), with a Wiener diffusion,"
    references = ("Darby & Sederberg (2022). Psychology and Aging, 37, 10. doi:10.1037/pag0000665",)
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

    def figures(self, report: Report) -> Iterator[tuple[str, str, Figure]]:
        typical = report.people.groupby("parameter")["median"].median()
        if not {"rho", "lambda", "tau"} <= set(typical.index):  # a variant of the model may lack them
            return
        person = report.members[report.subgroups[0]][0]
        units = cast("TemporalContext", self).predictors(person)
        pairs = np.column_stack([units["a"], units["b"]])[: min(person.starts[1], figures.MOST_TRIALS)]
        yield figures.context(report, pairs.astype(int), typical["rho"])
        yield figures.familiarity(report, typical["lambda"], typical["tau"])
