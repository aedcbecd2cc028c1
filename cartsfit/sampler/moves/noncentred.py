"""Move a group's parameters and carry its people along.

Each person keeps their standard coordinates in a normal surrogate. Where their data say nothing this is the
usual non-centred move, and where the data are decisive they stay put.
"""

from typing import Any

import numpy as np

from cartsfit.lanes import as_lanes, compiled, zeros
from cartsfit.sampler.crew import Crew
from cartsfit.sampler.gibbs import log_hyperprior
from cartsfit.sampler.streams import Stream
from cartsfit.sampler.surrogate import Surrogate, condition, empty_conditional, place, standardise
from cartsfit.sampler.target import Flags, Group, Target
from cartsfit.sampler.walkers import Candidate, Walkers, accepts
from cartsfit.spec.priors import Floats


def step(
    target: Target, walkers: Walkers, normal: Surrogate, old: Group, new: Group, stream: Stream, crew: Crew
) -> tuple[Group, Flags]:
    """Offer each chain `new`, a symmetric step from `old`. Gives the outcome, and the chains that took it."""

    def carry(rows: slice) -> tuple[Walkers, Candidate, Floats]:
        own = walkers[rows]
        carried, log_jacobian = np.empty_like(own.x), np.empty_like(own.log_prior)
        _carry(
            own.x, Surrogate(*(each[rows] for each in normal)), tuple(old), tuple(new), carried, log_jacobian
        )
        candidate = own.evaluate(target, carried)
        return own, candidate, own.gain(candidate, old, new) + log_jacobian

    parts = crew.share(carry, target.people)
    before, after = (log_hyperprior(group, target.hyperpriors, target.people) for group in (old, new))
    moved = accepts(np.concatenate([gain for _, _, gain in parts]).sum(axis=0) + after - before, stream)[0]
    for own, candidate, _ in parts:
        own.take(candidate, own.active & moved)
    return Group(np.where(moved, new.mu, old.mu), np.where(moved, new.sigma, old.sigma)), moved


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
