"""A partially non-centred Metropolis-Hastings move: the population steps, and carries its people along.

Each person keeps their standard coordinates in a normal surrogate. Where their data say nothing this is the
usual non-centred move, and where the data are decisive they stay put. So the population moves as if its
people were integrated out, which Gibbs updates cannot do near an SD of 0.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cartsfit.lanes import as_lanes, compiled, zeros
from cartsfit.sampler.moves.base import State, Step, rows_of
from cartsfit.sampler.population import Population, PopulationModel, on_lanes
from cartsfit.sampler.streams import Stream
from cartsfit.sampler.surrogate import Surrogate, condition, empty_conditional, place, standardise
from cartsfit.sampler.walkers import Position, Walkers, accepts
from cartsfit.sampler.warping import Warp
from cartsfit.spec.priors import Floats

_ACCEPTANCE, _MOST_SCALE = 0.25, 30.0
_HALF_WEIGHT = 0.25  # of the greatest slowness
_JITTER = 1.0  # the SD of the log of the scale


class CrankNicolson(NamedTuple):
    """The preconditioned Crank-Nicolson proposal, around a normal fitted to the population's values."""

    warp: Warp  # of the SDs and correlations, a row each
    centre: Floats  # [value, 1]
    axes: Floats  # [value, axis], each one SD of the normal long
    whiten: Floats  # their inverse
    slowness: Floats  # [axis, 1]: its posterior variance, over that of one Gibbs update

    @classmethod
    def learn(cls, model: PopulationModel, history: Floats, widening: float) -> "CrankNicolson":
        """From unconstrained history[value, draw]. The normal's variance is `widening` times theirs."""
        effects, rest = np.split(history, [len(model.prior.mean)])
        warp = Warp.of(rest[:, None], 0)
        warped = np.concatenate([effects, warp.forward(rest[:, None].copy())[0][:, 0]])
        # A Gibbs update moves a log SD by 1 / sqrt(2 people), and Fisher's z by 1 / sqrt(people).
        information = model.people * np.where(np.arange(len(rest)) < model.pooled, 2, 1)
        per_gibbs_step = np.diag(
            np.concatenate([np.ones(len(effects)), np.sqrt(information * rest.var(axis=1) + 1e-9)])
        )
        precision = model.prior.effects_precision(model.median(history).precision[..., 0])
        per_gibbs_step[: len(effects), : len(effects)] = np.linalg.cholesky(precision).T
        slowness, axes = np.linalg.eigh(np.atleast_2d(np.cov(per_gibbs_step @ warped)))
        slowness = np.maximum(slowness, 0.5)[:, None]
        whiten = axes.T @ per_gibbs_step / np.sqrt(widening * slowness)
        return cls(warp, warped.mean(axis=1, keepdims=True), np.linalg.inv(whiten), whiten, slowness)

    def propose(self, values: Floats, scale: float, stream: Stream) -> tuple[Floats, Floats]:
        """New values[value, chain] and each chain's log Hastings ratio. Slow axes take the longest steps."""
        count = len(values) - len(self.warp.knots)
        warped, slope_before = self.warp.forward(values[count:, None])
        old = self.whiten @ (np.concatenate([values[:count], warped[:, 0]]) - self.centre)
        weight = self.slowness / (self.slowness + _HALF_WEIGHT * self.slowness.max())
        renewed = np.minimum(scale * weight * np.exp(_JITTER * stream.normal(1)[0]), 1)
        new = np.sqrt(1 - renewed) * old + np.sqrt(renewed) * stream.normal(len(values))[0]
        moved = self.centre + self.axes @ new
        unwarped, slope_back = self.warp.back(moved[count:, None])
        log_hastings = 0.5 * (new**2 - old**2).sum(axis=0) + (slope_before + slope_back).sum(axis=0)
        return np.concatenate([moved[:count], unwarped[:, 0]]), log_hastings


@dataclass
class NonCentred:
    model: PopulationModel
    proposal: CrankNicolson
    normal: Surrogate  # with one component
    scale: float
    adapting: bool = False  # whether the scale follows the acceptance rate

    def apply(self, state: State, step: Step) -> None:
        model, old, stream = self.model, state.population, state.population_stream(step.number)
        values, log_ratio = self.proposal.propose(model.unconstrained(old), self.scale, stream)
        new = model.constrained(values)

        def carry(rows: slice) -> tuple[Walkers, Position, Floats]:
            own = state.walkers[rows]
            before, after = old.of(own.people), new.of(own.people)
            carried, log_jacobian = np.empty_like(own.x), np.empty_like(own.log_prior)
            _carry(own.x, rows_of(self.normal, rows), before, after, carried, log_jacobian)
            position = own.evaluate(step.target, carried)
            return own, position, own.gain(position, before, after) + log_jacobian

        parts = step.threads.share(carry, model.people)
        log_ratio += np.concatenate([gain for _, _, gain in parts]).sum(axis=0)
        moved = accepts(log_ratio + model.log_density(new) - model.log_density(old), stream)[0]
        for own, position, _ in parts:
            own.take(position, own.active & moved)
        state.population = new.where(moved, old)
        if self.adapting:
            rate = moved[state.walkers.active[0]].mean()
            self.scale = min(self.scale * np.exp(2 * (rate - _ACCEPTANCE)), _MOST_SCALE)


@compiled
def _carry(x: Any, normal: Surrogate, old: Population, new: Population, out: Any, jacobian: Any) -> None:
    source, result, log_jacobian = as_lanes(x), as_lanes(out), as_lanes(jacobian)
    before, after = on_lanes(old), on_lanes(new)
    posterior, standard = empty_conditional(normal), zeros(source.shape[1])
    for row in range(source.shape[0]):
        centre = normal.centre[row, 0]
        for pack in range(source.shape[2]):
            condition(posterior, normal, before, row, pack)
            standardise(posterior, 0, centre, source[row, :, pack], standard)
            log_jacobian[row, pack] = posterior.log_slope[0]
            condition(posterior, normal, after, row, pack)
            place(posterior, 0, centre, standard, result[row, :, pack])
            log_jacobian[row, pack] -= posterior.log_slope[0]
