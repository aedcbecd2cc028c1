"""Which moves the default sampler makes, and in what order.

A sweep is the Gibbs updates of the population and then one move of the cycle. So it evaluates each chain of
each person once.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cartsfit.sampler.annealing import LARGE_GROUP
from cartsfit.sampler.carrier import fit_carrier
from cartsfit.sampler.crank_nicolson import learn_proposals
from cartsfit.sampler.dynamics import Dynamics
from cartsfit.sampler.emulator import Emulator, fit_emulator, points_needed
from cartsfit.sampler.learning import LATE_REACH, PersonMoves, Window, joined, scattered, within_reach
from cartsfit.sampler.moves.base import Move, rows_of
from cartsfit.sampler.moves.collective import Collective
from cartsfit.sampler.moves.gibbs import gibbs_moves
from cartsfit.sampler.moves.hamiltonian import GroupHamiltonian, PersonHamiltonian
from cartsfit.sampler.moves.independence import Independence
from cartsfit.sampler.moves.multiple_try import MultipleTry
from cartsfit.sampler.moves.noncentred import NonCentred
from cartsfit.sampler.population import PopulationModel
from cartsfit.sampler.tails import learn_tails
from cartsfit.sampler.tape import Tapes
from cartsfit.sampler.target import Target
from cartsfit.sampler.threads import spare
from cartsfit.sampler.walkers import Walkers
from cartsfit.sampler.warping import Warp
from cartsfit.spec.priors import Floats

_OVERRELAXATION = 0.8


class Cycle:
    """Of a person who is not pooled, and of a group until it has a history."""

    def __init__(self, model: PopulationModel) -> None:
        self.model, self.gibbs = model, gibbs_moves(model, 0.0)
        self.moves: Sequence[Move] = ()
        self.collective: Sequence[Collective] = ()

    @staticmethod
    def of(target: Target, model: PopulationModel) -> Cycle:
        if target.features:
            return _Hamiltonian(model, target.features)
        return _Carrying(model) if model.pooled else Cycle(model)

    def sweep(self, turn: int, burning_in: bool) -> list[Move]:
        for move in self.collective:
            move.adapting = burning_in
        return [*self.gibbs, self.moves[turn % len(self.moves)]]

    def start(self, people: PersonMoves) -> None:
        self.moves = people.independence, people.independence, people.differential

    def learn(self, target: Target, walkers: Walkers, people: PersonMoves, window: Window) -> None:
        self.start(people)


class _Carrying(Cycle):
    """The population takes steps of its own, and carries its people along."""

    # The history of early burn-in is too narrow, and a normal fitted to it would hold the chains back.
    EARLY_WIDENING, LATE_WIDENING = 4.0, 1.2
    KEPT = 0.8  # of the standard coordinates, by a draw from the mixture that stays near
    FIRST_SCALES = 0.1, 0.5
    LONG_STEP = 0.6  # where the joint move cannot take one, the focused move does better
    # Few people leave the population's SDs heavy-tailed, and only redraws reach far into them.
    FEW_PEOPLE = 8
    QUICK = 15.0  # a slowness under which Gibbs updates need little help
    # Of the history, from each earlier window: a mode that the chains have left stays in reach.
    EARLIER_SHARE = 0.03
    # Past so many, a sample's covariance is too noisy to propose from, and the carrier's gradients do better.
    MANY_COORDINATES = 12

    def __init__(self, model: PopulationModel) -> None:
        super().__init__(model)
        self.earlier: list[Floats] = []

    def learn(self, target: Target, walkers: Walkers, people: PersonMoves, window: Window) -> None:
        model, (fresh, differential, redraw) = self.model, people
        widening = self.EARLY_WIDENING if window.early else self.LATE_WIDENING
        count = int(self.EARLIER_SHARE * window.history.shape[1])
        history = np.hstack([window.history, *(each[:, :count] for each in self.earlier)])
        *proposals, slowness = learn_proposals(model, history, widening)
        self.earlier.append(window.history[:, scattered(window.history.shape[1], 200)])
        sample = within_reach(window.sample, model.typical(window.history), LATE_REACH)
        normal = joined(
            spare().share(lambda rows: fit_carrier(target, walkers[rows], sample[rows]), model.people, 4)
        )
        scales = [move.scale for move in self.collective] or self.FIRST_SCALES
        joint, focused = (NonCentred(model, *each, normal) for each in zip(scales, proposals, strict=True))
        self.gibbs, self.collective = gibbs_moves(model, _OVERRELAXATION), (joint, focused)
        carry, other = (joint, focused) if joint.scale > self.LONG_STEP else (focused, joint)
        if target.jumps.unimodal and target.dimensions > self.MANY_COORDINATES:
            fresh = Independence(normal, Warp.of(sample, target.dimensions), freedom=4.0 * target.dimensions)
        near = replace(fresh, kept=self.KEPT)
        if model.people <= self.FEW_PEOPLE:
            self.moves = fresh, redraw, carry, redraw, near, carry, differential, fresh, redraw, other
        elif not window.last:
            first = fresh, carry, other, fresh, carry, redraw
            self.moves = *first, near, carry, other, differential, fresh, carry
        else:
            tails = learn_tails(target, model, walkers, people, window)
            again = carry if slowness > self.QUICK else fresh
            half = fresh, carry, tails, again, fresh, differential, tails, again
            self.moves = *half, near, fresh, carry, tails, redraw, fresh, other, tails


class _Hamiltonian(Cycle):
    """Where the model offers features, emulators of the likelihood guide the moves.

    Their errors add up over people. So some trajectories move only the coordinates of which the data say
    little: those are the slowest, and change the likelihood least.
    """

    FIRST_STEP = 0.05
    STEPS, HARD_STEPS, PARTIAL_STEPS = 64, 96, 32
    WEAK, WEAKEST = 0.45, 0.7  # in `left_to_the_population`
    TRIES, TRIES_AMONG_MODES = 6, 32
    SLOW_PERSON = 1.5

    def __init__(self, model: PopulationModel, tapes: Tapes) -> None:
        super().__init__(model)
        self.tapes = tapes
        self.seen: list[Floats] = []

    def learn(self, target: Target, walkers: Walkers, people: PersonMoves, window: Window) -> None:
        model, tapes, needed = self.model, self.tapes, points_needed(self.tapes)

        def fit(rows: slice) -> Emulator:
            seen = [each[rows] for each in self.seen]
            return fit_emulator(
                target, rows_of(tapes, rows), walkers[rows], window.sample[rows], seen, needed
            )

        emulator = joined(spare().share(fit, model.people, most=4))
        dynamics = Dynamics.learn(model, tapes, emulator, window.sample, window.history)
        shares = dynamics.left_to_the_population(model.median(window.history))
        parts = (np.flatnonzero(shares >= min(least, shares.max())) for least in (self.WEAK, self.WEAKEST))
        kinds = dynamics, *map(dynamics.only, parts)
        steps = self.HARD_STEPS if window.hard else self.STEPS, self.PARTIAL_STEPS, self.PARTIAL_STEPS
        scales = [move.scale for move in self.collective] or [self.FIRST_STEP] * len(kinds)
        whole, weak, weakest = (
            GroupHamiltonian(model, *each, self.seen) for each in zip(scales, kinds, steps, strict=True)
        )
        hard = window.multimodal | (window.slowness > self.SLOW_PERSON)
        tried = MultipleTry(
            people.independence, np.where(hard, self.TRIES_AMONG_MODES, self.TRIES), tapes, emulator
        )
        person = PersonHamiltonian(whole)
        self.gibbs, self.collective = gibbs_moves(model, _OVERRELAXATION), (whole, weak, weakest)
        if model.people > LARGE_GROUP:
            self.moves = whole, person, weakest, weak, tried, weakest
        else:
            self.moves = whole, tried, whole, person, whole, tried, weak, whole, people.redraw
