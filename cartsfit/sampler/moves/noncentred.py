"""Move a group's parameters and carry its people along.

Each person keeps their standard coordinates in a normal surrogate. Where their data say nothing this is the
usual non-centred move, and where the data are decisive they stay put.
"""

from typing import Any

import numpy as np

from cartsfit.lanes import as_lanes, compiled, zeros
from cartsfit.sampler.surrogate import Surrogate, condition, empty_conditional, place, standardise
from cartsfit.sampler.target import Group
from cartsfit.sampler.walkers import Proposal
from cartsfit.spec.priors import Floats


def carry(x: Floats, normal: Surrogate, old: Group, new: Group) -> Proposal:
    """The people's part of the move, with its log Jacobian."""
    proposal = Proposal(np.empty_like(x), np.empty((len(x), x.shape[-1])))
    _carry(x, normal, tuple(old), tuple(new), *proposal)
    return proposal


@compiled
def _carry(x: Any, normal: Surrogate, old: Any, new: Any, out: Any, jacobian: Any) -> None:
    source, result, log_jacobian = as_lanes(x), as_lanes(out), as_lanes(jacobian)
    old_mu, old_sigma, new_mu, new_sigma = (
        as_lanes(old[0]),
        as_lanes(old[1]),
        as_lanes(new[0]),
        as_lanes(new[1]),
    )
    given, standard = empty_conditional(normal), zeros(source.shape[1])
    for row in range(source.shape[0]):
        centre = normal.centre[row, 0]
        for pack in range(source.shape[2]):
            condition(given, normal, row, old_mu, old_sigma, pack)
            standardise(given, 0, centre, source[row, :, pack], standard)
            before = given.log_slope[0]
            condition(given, normal, row, new_mu, new_sigma, pack)
            place(given, 0, centre, standard, result[row, :, pack])
            log_jacobian[row, pack] = before - given.log_slope[0]
