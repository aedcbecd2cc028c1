"""The linear ballistic accumulator model, with drifts that are cut at 0."""

from cartsfit.design.parameters import Parameter
from cartsfit.models.standard import kernel
from cartsfit.models.standard.base import T0
from cartsfit.models.standard.races import StandardRace
from cartsfit.spec.links import LOG


class Lba(StandardRace):
    parameters = (
        Parameter("v", typical=2.0, spread=0.4, formula="matches", typical_effects=(("matches", 2.0),)),
        Parameter("sv", LOG, typical=1.0, fixed=1.0),
        Parameter("B", LOG, typical=0.8),
        Parameter("A", LOG, typical=0.7, spread=0.3, closed=True),
        T0,
    )
    decide = staticmethod(kernel.decide_by_lba)
    nanoseconds = 10.0
    title = "the linear ballistic accumulator model (Brown & Heathcote, 2008), with drifts truncated at 0,"
    references = ("Brown & Heathcote (2008). Cognitive Psychology, 57, 153.",)
    labels = {"v": "mean drift v", "B": "threshold gap B", "A": "range of starts A"}  # noqa: RUF012
