"""The default sampler: annealing, a search for modes, proposals learned in burn-in, and then fixed moves.

Once burn-in ends nothing adapts, and no chain sees another.
"""

import numpy as np

from cartsfit.sampler.annealing import ENSEMBLES, LARGE_GROUP, Annealing
from cartsfit.sampler.chains import Chains
from cartsfit.sampler.cycle import Cycle
from cartsfit.sampler.dispersing import among_modes, from_ensembles, overdispersed
from cartsfit.sampler.learning import EARLY_REACH, LATE_REACH, PersonMoves, Window, scattered, within_reach
from cartsfit.sampler.modes import Mode
from cartsfit.sampler.moves.base import State
from cartsfit.sampler.searching import Search
from cartsfit.sampler.target import Target
from cartsfit.sampler.threads import Threads
from cartsfit.spec.priors import Floats

HARD_SWEEPS = 4  # in an iteration, where one has not been enough
_REFITS = (0.03, 0.08, 0.16, 0.3, 0.55, 1.0)  # the shares of burn-in at which proposals are learned again
_OLDER_SHARE = 0.15  # of each sample, so that a tail that no chain is in just now is not forgotten
_MOST_POINTS = 1_200_000  # over all people, which bounds the memory
_SEARCH = _REFITS[1]  # a group's modes are searched for once its population has about settled


class Adaptive(Chains):
    interacting = False

    def _prepare(self, target: Target) -> None:
        self.ensembles = np.arange(self.chains) * ENSEMBLES // self.chains
        self.annealing: Annealing | None = Annealing(target, self.model, self.labels)
        self.search: Search | None = None
        self.modes: list[list[Mode]] = [[] for _ in range(target.people)]
        self.unsearched: list[int] = []  # people whose search was still finding mass at its limit
        self.cycle, self.sweeps = Cycle.of(target, self.model), 1
        self.recent: list[tuple[Floats, Floats]] = []  # the people, and the population's unconstrained values

    @property
    def started(self) -> float:
        if self.annealing:
            return self.annealing.progress / 2
        return 0.5 + self.search.progress / 2 if self.search and self.iteration == 0 else 1.0

    @property
    def can_learn_more(self) -> bool:
        """Once a group does all that it can in an iteration, only a long run will cross between its modes."""
        return not self.model.pooled or self.sweeps < HARD_SWEEPS

    def burn_in_again(self) -> None:
        """The posterior has proved hard, so it is searched again, and each iteration does more."""
        super().burn_in_again()
        # A large group costs much and has a simpler population, so it tries two sweeps first.
        self.sweeps = min(2 * self.sweeps, HARD_SWEEPS) if self.model.people > LARGE_GROUP else HARD_SWEEPS

    def _advance(self, target: Target, threads: Threads) -> None:
        if self.annealing:
            self.annealing.advance(target, threads)
            if self.annealing.done:
                self._start(target, self.annealing)
            return
        if self.search:
            self.search.advance(target, threads)
            if self.search.done:
                self._end_search(target, self.search)
            return
        for _ in range(self.sweeps):
            self._apply(self.cycle.sweep(self.turn, self.burning_in), target, threads)
            self.turn += self.direction
        if self.burning_in:
            self._adapt(target)
        self.iteration += 1

    def _start(self, target: Target, annealing: Annealing) -> None:
        walkers, self.older = from_ensembles(target, annealing.particles, self.keys, self.ensembles)
        self.annealing, self.state = None, State(walkers, overdispersed(self.model, walkers, self.ensembles))
        if self.model.pooled or target.jumps.unimodal:
            self._learn_from_the_start()
        else:
            values = self.model.unconstrained(self.state.population)
            self.search = Search(target.jumps, self.model, values, walkers, self.modes, 0)

    def _end_search(self, target: Target, search: Search) -> None:
        walkers = self.state.walkers
        self.search, self.modes = None, [each.modes for each in search.people]
        walkers.evaluations += [each.evaluations for each in search.people]
        self.unsearched = [each.person for each in search.people if each.still_finding]
        if self.iteration > 0:
            self._rescue()
            return
        if any(self.modes):
            self.older = among_modes(target, walkers, self.ensembles, self.modes, self.older)
        self._learn_from_the_start()

    def _learn_from_the_start(self) -> None:
        typical = self.model.typical(
            self.model.unconstrained(self.model.broad(self.state.walkers.x.shape[-1]))
        )
        self.cycle.start(PersonMoves.learn(self.older, self.modes, typical, self.keys, 0))

    def _rescue(self) -> None:
        """Only a chain that lies too low for every mode that holds mass."""
        floors = np.array([min((mode.floor for mode in own), default=np.inf) for own in self.modes])
        self.state.walkers.rescue_stragglers(self.chains, floors)

    def _points_to_learn_from(self, last: bool) -> int:
        """For each person. Few people have harder shapes, and a group's last proposals matter most."""
        usual = 48_000 if self.sweeps > 1 else 24_000
        in_all = _MOST_POINTS if last and self.model.pooled else usual
        return int(np.clip(in_all // self.model.people, 2000, 6000))

    def _adapt(self, target: Target) -> None:
        model, walkers = self.model, self.state.walkers
        done = self.iteration + 1 - (self.burn_in_ends - self.burn_in)
        edges = [0, *(round(share * self.burn_in) for share in _REFITS)]
        start, end = max(edge for edge in edges if edge < done), min(edge for edge in edges if edge >= done)
        last = end == self.burn_in
        points = self._points_to_learn_from(last)
        if (end - done) % max((end - start) * self.chains // points, 1) == 0:
            values = model.unconstrained(self.state.population)
            self.recent.append((walkers.x[..., : self.chains].copy(), values[:, : self.chains].copy()))
        if done < end:
            return
        recent, history = (np.concatenate(each, axis=-1) for each in zip(*self.recent, strict=True))
        typical, early = model.typical(history), end < self.burn_in / 2
        sample = np.concatenate([recent, self.older], axis=-1)
        sample = within_reach(sample, typical, EARLY_REACH if early else LATE_REACH)
        self.recent, self.older = [], sample[..., scattered(sample.shape[-1], int(_OLDER_SHARE * points))]
        people = PersonMoves.learn(sample, self.modes, typical, self.keys, self.iteration + 1)
        multimodal = np.array([len(own) > 1 for own in self.modes])
        window = Window(recent, history, early, last, self.sweeps > 1, multimodal, self.chains)
        self.cycle.learn(target, walkers, people, window)
        if last:
            return
        due = max(round(_SEARCH * self.burn_in), min(filter(None, edges)))
        if end == due and (model.pooled or self.sweeps > 1) and not target.jumps.unimodal:
            self.search = Search(target.jumps, model, history, walkers, self.modes, self.step)
        elif end >= due or not model.pooled:
            self._rescue()
