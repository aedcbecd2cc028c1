"""Metropolis-Hastings along ridges that the model knows: some pivots move, and the rest keep to the chart.

Where a practice curve is slow, its end trades off with its rate. Chains seldom go there, so no proposal
that is learned from them finds the way back. A pivot takes a Crank-Nicolson step in the population.
"""

from functools import cached_property

import numpy as np

from cartsfit.sampler.moves.base import Batch, PersonMove, Proposal, State, Step
from cartsfit.sampler.moves.collective import Carry, Collective
from cartsfit.sampler.population import Population
from cartsfit.sampler.target import Target
from cartsfit.spec.priors import Floats

_SHARE = 0.6  # of the pivots that move; one always does
_AFRESH, _MOST_KEPT = (
    0.75,
    0.9,
)  # a new pivot is mostly independent of the old, and else correlated up to this


class Slide(PersonMove):
    def _propose(self, batch: Batch, target: Target) -> Proposal:
        _, people, x, population, stream = batch
        pivots = target.charts.pivots
        chance, mean, sd = stream.uniform(len(pivots)), population.means[:, pivots], population.sds[pivots]
        moving = chance <= np.maximum(chance.min(axis=1, keepdims=True), _SHARE)
        kept = np.where(moving, _MOST_KEPT * np.maximum(stream.uniform(1) - _AFRESH, 0) / (1 - _AFRESH), 1)
        before = (x[:, pivots] - mean) / sd
        after = kept * before + np.sqrt(1 - kept**2) * stream.normal(len(pivots))
        moved, log_jacobian = target.charts.slide(people, x, x[:, pivots] + sd * (after - before))
        return Proposal(moved, log_jacobian + 0.5 * (after**2 - before**2).sum(axis=1))


class GroupSlide(Collective):
    """The pivots' population steps, and everyone slides so as to keep their rank in it.

    Where people are alike, none can slide far alone. The other coordinates' effects and SDs change as their
    least-squares estimates do, which adds nothing to the Jacobian. The proposal moves only pivots' values.
    """

    def _follow(self, state: State, values: Floats, step: Step) -> tuple[Population, Carry]:
        model, old, walkers, charts = self.model, state.population, state.walkers, step.target.charts
        proposed, pivots, count = model.constrained(values), charts.pivots, len(model.prior.mean)
        stretch = proposed.sds[pivots] / old.sds[pivots]
        wanted = proposed.means[:, pivots] + stretch * (walkers.x[:, pivots] - old.means[:, pivots])
        parts = step.threads.share(
            lambda rows: charts.slide(walkers.people[rows], walkers.x[rows], wanted[rows]), model.people
        )
        moved, log_jacobian = map(np.concatenate, zip(*parts, strict=True))
        log_jacobian += np.log(stretch).sum(axis=0)

        before, after = walkers.x[:, : model.pooled], moved[:, : model.pooled].copy()
        after[:, pivots] = before[:, pivots]
        owners, shift = model.prior.effects[:, 0], after - before
        change = np.einsum("ep,pec->ec", self._least_squares, shift[:, owners])
        residuals = before - old.means
        squares = np.square([residuals, residuals + shift - model.means(change)]).sum(axis=1)
        values[:count] += change
        values[count : count + model.pooled] += 0.5 * np.log(squares[1] / squares[0])
        return model.constrained(values), lambda rows, _: (moved[rows], log_jacobian[rows])

    @cached_property
    def _least_squares(self) -> Floats:
        """[effect, person]: the weights of the people's values of the effect's coordinate."""
        owners, columns = self.model.prior.effects.T
        design = self.model.prior.covariates[:, columns]
        return np.linalg.pinv(design.T @ design * (owners[:, None] == owners)) @ design.T
