"""Preconditioned Crank-Nicolson proposals for a population's values, around a normal fitted to their history.

A direction's *slowness* is its posterior variance over that of one Gibbs update. Slow ones move the most.
"""

from dataclasses import dataclass

import numpy as np

from cartsfit.sampler.population import PopulationModel
from cartsfit.sampler.streams import Stream
from cartsfit.sampler.warping import Warp
from cartsfit.spec.priors import Floats

_HALF_WEIGHT = 0.25  # of the greatest slowness
_JITTER = 1.0  # the SD of the log of the scale


@dataclass
class CrankNicolson:
    """Steps along all of the normal's axes at once."""

    warp: Warp  # makes each value's margin normal, a row each
    centre: Floats  # [value, 1]
    axes: Floats  # [value, axis], each one SD of the normal long
    whiten: Floats  # their inverse
    weights: Floats  # [axis, 1]

    def propose(self, values: Floats, scale: float, stream: Stream) -> tuple[Floats, Floats]:
        """New values[value, chain] and each chain's log Hastings ratio."""
        warped, slope_before = self.warp.forward(values[:, None])
        old = self.whiten @ (warped[:, 0] - self.centre)
        renewed = self._renewed(scale, stream)
        new = np.sqrt(1 - renewed) * old + np.sqrt(renewed) * stream.normal(len(values))[0]
        moved, slope_back = self.warp.back((self.centre + self.axes @ new)[:, None])
        return moved[:, 0], 0.5 * (new**2 - old**2).sum(axis=0) + (slope_before + slope_back).sum(axis=0)

    def _renewed(self, scale: float, stream: Stream) -> Floats:
        """[axis, chain]: the share of the variance that is drawn afresh."""
        return np.minimum(scale * self.weights * np.exp(_JITTER * stream.normal(1)[0]), 1)


@dataclass
class Focused(CrankNicolson):
    """Moves the effects, SD and correlations of a few pooled coordinates, which `weights` choose.

    Where some coordinates are carried badly, they then do not shorten the others' steps.
    """

    members: Floats  # [value, coordinate]: 1 where the value is that coordinate's

    def _renewed(self, scale: float, stream: Stream) -> Floats:
        uniforms = stream.uniform(1 + len(self.weights))[0]
        waits = -np.log(uniforms[1:]) / self.weights
        chosen = waits <= np.maximum(waits.min(axis=0), scale)
        return np.minimum(self.members @ chosen, 1) * min(2 * scale, 1) * (0.2 + 0.8 * uniforms[0])


def learn_proposals(
    model: PopulationModel, history: Floats, widening: float
) -> tuple[CrankNicolson, Focused, float]:
    """From unconstrained history[value, draw]. The normal's variance is `widening` times theirs.

    The last result is the greatest slowness.
    """
    count = len(model.prior.mean)
    warp = Warp.of(history[:, None], 0)
    warped = warp.forward(history[:, None].copy())[0][:, 0]
    centre = warped.mean(axis=1, keepdims=True)
    # A Gibbs update moves a log SD by 1 / sqrt(2 people), and Fisher's z by 1 / sqrt(people).
    per_gibbs_step = np.diag(
        np.sqrt(model.people * np.where(np.arange(len(history)) < count + model.pooled, 2, 1))
    )
    precision = model.prior.effects_precision(model.median(history).precision[..., 0])
    per_gibbs_step[:count, :count] = np.linalg.cholesky(precision).T
    per_gibbs_step *= history.std(axis=1) + 1e-12  # a warped value has an SD of 1

    slowness, directions = np.linalg.eigh(np.atleast_2d(np.cov(per_gibbs_step @ warped)))
    slowness = np.maximum(slowness, 0.5)[:, None]
    whiten = directions.T @ per_gibbs_step / np.sqrt(widening * slowness)
    axes, weights = np.linalg.inv(whiten), slowness / (slowness + _HALF_WEIGHT * slowness.max())

    sds, own = np.linalg.norm(axes, axis=1), np.eye(model.pooled)
    members = np.concatenate([own[model.prior.effects[:, 0]], own, own[model.pairs].sum(axis=0)])
    of_values = np.square(sds * np.linalg.norm(per_gibbs_step, axis=0))[:, None]
    slowest = (members * of_values)[: count + model.pooled].max(axis=0)[:, None]
    odds = slowest**2 / (slowest**2 + (_HALF_WEIGHT * slowest.max()) ** 2)
    return (
        CrankNicolson(warp, centre, axes, whiten, weights),
        Focused(warp, centre, np.diag(sds), np.diag(1 / sds), odds, members),
        float(slowness.max()),
    )
