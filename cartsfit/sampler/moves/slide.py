"""Metropolis-Hastings along a ridge that the model knows: one pivot moves, and the rest keep to the chart.

Where a practice curve is slow, its end trades off with its rate. Chains seldom go there, so no proposal
that is learned from them finds the way back. The pivot takes a Crank-Nicolson step in the population.
"""

import numpy as np

from cartsfit.sampler.moves.base import Batch, PersonMove, Proposal
from cartsfit.sampler.target import Target

_MOST_KEPT = 0.9  # the correlation of the new pivot with the old


class Slide(PersonMove):
    def _propose(self, batch: Batch, target: Target) -> Proposal:
        _, people, x, population, stream = batch
        charts, (which, kept) = target.charts, stream.uniform(2).swapaxes(0, 1)
        pivot = charts.pivots[(which * len(charts.pivots)).astype(np.int64)][:, None]  # [row, 1, chain]
        old, mean, sd = (
            np.take_along_axis(each, pivot, axis=1)[:, 0]
            for each in (x, population.means, population.sds[None])
        )
        before, kept = (old - mean) / sd, _MOST_KEPT * kept
        after = kept * before + np.sqrt(1 - kept**2) * stream.normal(1)[:, 0]
        chosen = pivot == charts.pivots[:, None]
        pivots = np.where(chosen, (mean + sd * after)[:, None], x[:, charts.pivots])
        moved, log_jacobian = charts.slide(people, x, pivots)
        return Proposal(moved, log_jacobian + 0.5 * (after**2 - before**2))
