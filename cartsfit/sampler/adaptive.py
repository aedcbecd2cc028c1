"""The default sampler: an annealed start, proposals learned in burn-in, and then fixed moves.

Once burn-in ends nothing adapts, and no chain sees another.
"""

import numpy as np

from cartsfit.lanes import padded
from cartsfit.sampler.annealing import ENSEMBLES, Annealing
from cartsfit.sampler.chains import Chains
from cartsfit.sampler.cycle import Cycle
from cartsfit.sampler.learning import PersonMoves, scattered, within_reach
from cartsfit.sampler.moves.base import State
from cartsfit.sampler.target import Target
from cartsfit.sampler.threads import Threads
from cartsfit.sampler.walkers import Walkers
from cartsfit.spec.priors import Floats

_HARD_SWEEPS = 4  # in an iteration, where one has not been enough
_REFITS = (0.03, 0.08, 0.16, 0.3, 0.55, 1.0)  # the shares of burn-in at which proposals are learned again
# In the population's SDs. Early proposals reach far, to give distant modes their weight; late ones are
# accepted more.
_EARLY_REACH, _LATE_REACH = 8.0, 3.5
_OLDER_SHARE = 0.15  # of each sample, so that a mode that no chain is in just now is not forgotten


class Adaptive(Chains):
    interacting = False

    def _prepare(self, target: Target) -> None:
        self.ensembles = np.arange(self.chains) * ENSEMBLES // self.chains
        self.annealing: Annealing | None = Annealing(target, self.model, self.labels)
        self.cycle, self.sweeps = Cycle(target, self.model), 1
        self.recent: list[tuple[Floats, Floats]] = []  # the people, and the population's unconstrained values

    @property
    def started(self) -> float:
        return self.annealing.progress if self.annealing else 1.0

    def burn_in_again(self) -> None:
        """The posterior has proved hard, so from here on each iteration does more."""
        super().burn_in_again()
        self.sweeps = _HARD_SWEEPS
        self.state.walkers.follow_leaders(self.chains)

    def _advance(self, target: Target, threads: Threads) -> None:
        if self.annealing:
            self.annealing.advance(target, threads)
            if self.annealing.done:
                self._start(target, self.annealing.ranked(), threads)
            return
        for _ in range(self.sweeps):
            self._apply(self.cycle.sweep(self.turn, self.burning_in), target, threads)
            self.turn += self.direction
        if self.burning_in:
            self._adapt(target, threads)
        self.iteration += 1

    def _start(self, target: Target, ranked: list[Walkers], threads: Threads) -> None:
        """The chains start in the best ensembles, and the first proposals know of them all."""
        self.annealing, self.multimodal = None, len(ranked) > ENSEMBLES
        self.older, count = np.concatenate([each.x for each in ranked], axis=-1), ranked[0].x.shape[-1]
        chosen = self.ensembles * count + np.resize(scattered(count, count), self.chains)
        x = self.older[..., np.resize(chosen, padded(self.chains))].copy()
        walkers = Walkers.at(target, np.arange(target.people), self.keys, x, self.chains)
        walkers.evaluations += sum(each.evaluations for each in ranked)
        walkers.nan_proposals += sum(each.nan_proposals for each in ranked)
        self.state = State(walkers, self.model.broad(x.shape[-1]))
        typical = self.model.typical(self.model.unconstrained(self.state.population))
        self.cycle.person_moves = PersonMoves.learn(self.older, typical, self.keys, 0, threads)

    def _adapt(self, target: Target, threads: Threads) -> None:
        model, walkers = self.model, self.state.walkers
        done = self.iteration + 1 - (self.burn_in_ends - self.burn_in)
        edges = [0, *(round(share * self.burn_in) for share in _REFITS)]
        start, end = max(edge for edge in edges if edge < done), min(edge for edge in edges if edge >= done)
        points = min(max(24_000 // target.people, 2000), 6000)  # to learn from; few people have harder shapes
        if (end - done) % max((end - start) * self.chains // points, 1) == 0:
            values = model.unconstrained(self.state.population)
            self.recent.append((walkers.x[..., : self.chains].copy(), values[:, : self.chains].copy()))
        if done < end:
            return
        recent, history = (np.concatenate(each, axis=-1) for each in zip(*self.recent, strict=True))
        typical, early = model.typical(history), end < self.burn_in / 2
        sample = np.concatenate([recent, self.older], axis=-1)
        sample = within_reach(sample, typical, _EARLY_REACH if early else _LATE_REACH)
        self.recent, self.older = [], sample[..., scattered(sample.shape[-1], int(_OLDER_SHARE * points))]
        if model.pooled:
            near = within_reach(recent, typical, _LATE_REACH)
            self.cycle.learn_population(target, walkers, near, history, early, threads)
        self.cycle.person_moves = PersonMoves.learn(sample, typical, self.keys, self.iteration + 1, threads)
        if end < self.burn_in:
            walkers.rescue_stragglers(self.chains)
