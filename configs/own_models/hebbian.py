"""The temporal context model with Hebbian learning, M += alpha f t', in place of prediction error."""

from cartsfit.models import inline
from cartsfit.models.tcm.kernel import recursion_with
from cartsfit.models.tcm.model import TemporalContext


@inline
def hebbian(p, shown, predicted):
    return p.alpha * shown


class Hebbian(TemporalContext):
    # Nothing is unlearned, so kappa has no part.
    parameters = tuple(each for each in TemporalContext.parameters if each.name != "kappa")
    recursion = staticmethod(recursion_with(hebbian))
