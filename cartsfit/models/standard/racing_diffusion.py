"""The racing diffusion model: a Wald accumulator with unit noise for each response."""

from cartsfit.design.parameters import Parameter
from cartsfit.models.standard import kernel
from cartsfit.models.standard.base import T0
from cartsfit.models.standard.races import StandardRace
from cartsfit.spec.links import LOG
from cartsfit.spec.priors import parse_prior


class RacingDiffusion(StandardRace):
    parameters = (
        # Where errors are rare, the wrong accumulators' drifts lie far down the log scale.
        Parameter(
            "v",
            LOG,
            mu=parse_prior("normal(0.5, 2)"),
            sigma=parse_prior("half_t(4, 0.6)"),
            typical=1.8,
            closed=True,
            formula="matches",
            typical_effects=(("matches", 1.2),),
        ),
        Parameter("B", LOG, typical=1.3),
        Parameter("A", LOG, typical=0.4, spread=0.3, fixed=0.0, closed=True),
        T0,
    )
    decide = staticmethod(kernel.decide_by_racing_diffusion)
    nanoseconds = 3.0
    slowdowns = {"A": 3.0}  # noqa: RUF012
    title = "the racing diffusion model (Tillman, Van Zandt & Logan, 2020), with unit noise,"
    references = ("Tillman, Van Zandt & Logan (2020). Psychonomic Bulletin & Review, 27, 911.",)
    labels = {"v": "drift rate v", "B": "threshold gap B", "A": "range of starts A"}  # noqa: RUF012
