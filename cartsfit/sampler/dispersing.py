"""Starts the superchains as far apart as the posterior allows, so that their agreement has to be earned."""

from collections.abc import Sequence

import numpy as np

from cartsfit.lanes import padded
from cartsfit.sampler.annealing import ENSEMBLES
from cartsfit.sampler.learning import scattered
from cartsfit.sampler.modes import WEIGHTY, Mode
from cartsfit.sampler.population import Population, PopulationModel
from cartsfit.sampler.streams import Keys
from cartsfit.sampler.target import Integers, Target
from cartsfit.sampler.walkers import Walkers
from cartsfit.spec.priors import Floats


def from_ensembles(
    target: Target, particles: Walkers, keys: Keys, superchains: Integers
) -> tuple[Walkers, Floats]:
    """Each superchain starts in its own annealed ensemble. Also gives all of each person's particles."""
    ensembles, count = [particles[first::ENSEMBLES] for first in range(ENSEMBLES)], particles.x.shape[-1]
    sample, chains = np.concatenate([each.x for each in ensembles], axis=-1), len(superchains)
    chosen = superchains * count + np.resize(scattered(count, count), chains)
    x = sample[..., np.resize(chosen, padded(chains))].copy()
    walkers = Walkers.at(target, np.arange(target.people), keys, x, chains)
    walkers.evaluations += sum(each.evaluations for each in ensembles)
    walkers.nan_proposals += sum(each.nan_proposals for each in ensembles)
    return walkers, sample


def among_modes(
    target: Target, walkers: Walkers, superchains: Integers, modes: Sequence[Sequence[Mode]], annealed: Floats
) -> Floats:
    """Start half of each superchain in a mode of its own, and any chain that annealing left far too low.

    Gives a sample like `annealed[person, coordinate, point]`, to learn the first proposals from.
    """
    x, chains, samples = walkers.x.copy(), len(superchains), annealed.copy()
    for person, own in enumerate(modes):
        if not own:
            continue
        worthy = np.array([mode.sample for mode in own if mode.log_mass >= own[0].log_mass - WEIGHTY])
        low = walkers.log_likelihood[person, :chains] < min(mode.floor for mode in own)
        moved = np.flatnonzero(low | (np.arange(chains) % 2 == 0))
        x[person, :, moved] = worthy[superchains[moved] % len(worthy), :, -1 - moved % worthy.shape[-1]]
        points = np.concatenate([x[person, :, :chains], *worthy], axis=1)
        samples[person] = points[
            :, np.resize(scattered(points.shape[1], samples.shape[-1]), samples.shape[-1])
        ]
    walkers.take(walkers.evaluate(target, x), walkers.active)
    return samples


def overdispersed(model: PopulationModel, walkers: Walkers, superchains: Integers) -> Population:
    """SDs from narrow to wide enough to reach the people from the prior's means. The effects are drawn first.

    Where people lie far from the prior, the population has a mode at each of these extremes.
    """
    width = walkers.x.shape[-1]
    broad = model.broad(width)
    offsets = np.square(walkers.x[:, : model.pooled] - broad.means).mean(axis=0)
    reaching = np.sqrt(np.square(broad.sds) + offsets)
    choices = np.array([broad.sds / 3, reaching, broad.sds, 2 * reaching])
    sds = choices[np.resize(superchains, width), :, np.arange(width)].T
    return model.at(broad.effects, np.ascontiguousarray(np.eye(model.pooled)[..., None] * sds))
