"""Learns an independence move for the tails of pooled people's posteriors.

Where a ridge of the likelihood runs out past the population, chains come too seldom for a mixture to learn
it, and so one that does come stays for hundreds of moves. Particles under a wider population come often.
"""

from dataclasses import replace

import numpy as np

from cartsfit.sampler.learning import PersonMoves, Window, fit_independence
from cartsfit.sampler.moves.base import State, Step
from cartsfit.sampler.moves.independence import Independence
from cartsfit.sampler.population import PopulationModel
from cartsfit.sampler.target import Target
from cartsfit.sampler.threads import spare
from cartsfit.sampler.walkers import Walkers
from cartsfit.spec.priors import Floats

_WIDENING = 2.5  # of the population's SDs
_PARTICLES, _ROUNDS, _MOVES, _KEPT_MOVES = 96, 3, 30, 45
_SPACING = 6  # in ranks, between the starts in one tail: chains repeat themselves


def learn_tails(
    target: Target, model: PopulationModel, walkers: Walkers, people: PersonMoves, window: Window
) -> Independence:
    values = np.median(window.history, axis=1, keepdims=True)
    values[len(model.prior.mean) :][: model.pooled] += np.log(_WIDENING)
    particles = Walkers.at(target, walkers.people, walkers.keys + 3, _extremes(window.sample), _PARTICLES)
    state, typical = State(particles, model.constrained(np.tile(values, _PARTICLES))), model.typical(values)
    fresh, differential, redraw = people
    visited: list[Floats] = []
    for first in range(0, _ROUNDS * _MOVES, _MOVES):
        moves = fresh, differential, replace(fresh, kept=0.8), redraw, differential
        for number in range(first, first + _MOVES):
            moves[number % len(moves)].apply(state, Step(target, spare(), number))
            visited = [*visited[1 - _KEPT_MOVES :], particles.x.copy()]
        sample = np.concatenate(visited, axis=-1)
        fresh = fit_independence(sample, [()] * len(sample), typical, particles.keys, first)
    walkers.evaluations += particles.evaluations
    return fresh


def _extremes(sample: Floats) -> Floats:
    """Each coordinate's least and greatest points. Those in a tail that is hard to leave will stay there."""
    people, dimensions, points = sample.shape
    inward = np.arange(-(-_PARTICLES // (2 * dimensions))) * _SPACING % points
    ranks = np.column_stack([inward, points - 1 - inward]).ravel()
    chosen = np.argsort(sample, kind="stable")[..., ranks].mT.reshape(people, 1, -1)[..., :_PARTICLES]
    return np.ascontiguousarray(np.take_along_axis(sample, chosen, axis=-1))
