"""The default sampler: an annealed start, proposals learned in burn-in, and then fixed moves.

Once burn-in ends nothing adapts, and no chain sees another.
"""

import numpy as np

from cartsfit.lanes import padded
from cartsfit.sampler.annealing import POPULATIONS, Annealing
from cartsfit.sampler.chains import Chains
from cartsfit.sampler.crew import Crew
from cartsfit.sampler.gibbs import Steering, update_group
from cartsfit.sampler.learning import GroupProposals, PersonProposals, scattered, unexceptional, within_reach
from cartsfit.sampler.moves import differential, independence, noncentred, redraw
from cartsfit.sampler.starting import broad_group
from cartsfit.sampler.streams import Stream
from cartsfit.sampler.target import Group, Target
from cartsfit.sampler.walkers import Walkers
from cartsfit.spec.priors import Floats

# A sweep makes one move, and so evaluates each chain of each person once. An iteration is one sweep at first.
_HARD_SWEEPS = 4
FRESH, DIFFERENTIAL, REDRAW, NONCENTRED = range(4)
_LONE_MOVES = (FRESH, FRESH, DIFFERENTIAL)
_GROUP_MOVES = (FRESH, REDRAW, FRESH, NONCENTRED, FRESH, REDRAW, FRESH, DIFFERENTIAL, FRESH)
# Few people leave the group's spread heavy-tailed, and only redraws reach far into it.
_FEW_PEOPLE = 8
_SMALL_GROUP_MOVES = (FRESH, REDRAW, NONCENTRED, REDRAW, FRESH, REDRAW, DIFFERENTIAL, REDRAW, FRESH)
_REFITS = (0.03, 0.08, 0.16, 0.3, 0.55, 1.0)  # the shares of burn-in at which proposals are learned again
# In group SDs. Early proposals reach far, to give distant modes their weight; late ones are accepted more.
_EARLY_REACH, _LATE_REACH = 8.0, 3.5
_OLDER_SHARE = 0.15  # of each sample, so that a mode that no chain is in just now is not forgotten
_NONCENTRED_ACCEPTANCE = 0.3


class Adaptive(Chains):
    proposals: PersonProposals
    interacting = False

    def _prepare(self, target: Target) -> None:
        self.populations = np.arange(self.chains) * POPULATIONS // self.chains
        self.annealing: Annealing | None = Annealing(target, self.labels)
        self.group = broad_group(target, padded(self.chains))
        self.group_proposals: GroupProposals | None = None
        self.noncentred_scale, self.sweeps = 1.0, 1
        self.recent: list[tuple[Floats, Group]] = []

    @property
    def started(self) -> float:
        return self.annealing.progress if self.annealing else 1.0

    def burn_in_again(self) -> None:
        """The posterior has proved hard, so from here on each iteration does more."""
        super().burn_in_again()
        self.sweeps = _HARD_SWEEPS
        self.walkers.follow_leaders(self.chains)

    def _advance(self, target: Target, crew: Crew) -> None:
        if self.annealing:
            self.annealing.advance(target, crew)
            if self.annealing.done:
                self._start(target, self.annealing.ranked(), crew)
            return
        for _ in range(self.sweeps):
            stream = self.group_stream()
            for update in (self._update_group, self._move)[:: self.direction]:
                update(target, stream, crew)
            self.step += 1
            self.turn += self.direction
        if self.burning_in:
            self._adapt(target, crew)
        self.iteration += 1

    def _start(self, target: Target, ranked: list[Walkers], crew: Crew) -> None:
        """The chains start in the best populations, and the first proposals know of them all."""
        self.annealing, self.rugged = None, len(ranked) > POPULATIONS
        self.older, count = np.concatenate([each.x for each in ranked], axis=-1), ranked[0].x.shape[-1]
        chosen = self.populations * count + np.resize(scattered(count, count), self.chains)
        x = self.older[..., np.resize(chosen, padded(self.chains))].copy()
        self.walkers = Walkers.at(target, np.arange(target.people), self.keys, x, self.chains)
        self.walkers.evaluations += sum(each.evaluations for each in ranked)
        self.walkers.nan_proposals += sum(each.nan_proposals for each in ranked)
        self.proposals = PersonProposals.learn(self.older, self.group, self.keys, 0, crew)

    def _update_group(self, target: Target, stream: Stream, crew: Crew) -> None:
        steering = self.group_proposals.steering if self.group_proposals else Steering()
        self.group = update_group(
            self.walkers.x, self.group, target.hyperpriors, stream, steering, self.direction
        )

    def _move(self, target: Target, stream: Stream, crew: Crew) -> None:
        learned = self.group_proposals
        group_moves = _GROUP_MOVES if target.people > _FEW_PEOPLE else _SMALL_GROUP_MOVES
        moves = group_moves if learned else _LONE_MOVES
        move = moves[self.turn % len(moves)]
        if learned and move == NONCENTRED:
            self._move_all(target, learned.step(self.group, self.noncentred_scale, stream), stream, crew)
        else:
            crew.share(lambda rows: self._move_people(target, rows, move), target.people)

    def _move_people(self, target: Target, rows: slice, move: int) -> None:
        walkers, own = self.walkers[rows], self.proposals.rows(rows)
        stream = walkers.stream(self.step)
        if move == FRESH:
            proposal = independence.propose(walkers.x, own.mixture, own.warp, self.group, stream)
        elif move == DIFFERENTIAL:
            proposal = differential.propose(walkers.x, own.archive, stream)
        else:
            proposal = redraw.propose(walkers.x, own.ridges, self.group, stream)
        walkers.step(target, proposal, self.group, stream)

    def _move_all(self, target: Target, new: Group, stream: Stream, crew: Crew) -> None:
        normal = self.proposals.normal
        self.group, moved = noncentred.step(target, self.walkers, normal, self.group, new, stream, crew)
        if self.burning_in:
            self.noncentred_scale *= np.exp(0.5 * (moved[: self.chains].mean() - _NONCENTRED_ACCEPTANCE))

    def _adapt(self, target: Target, crew: Crew) -> None:
        done = self.iteration + 1 - (self.burn_in_ends - self.burn_in)
        edges = [0, *(round(share * self.burn_in) for share in _REFITS)]
        start, end = max(edge for edge in edges if edge < done), min(edge for edge in edges if edge >= done)
        points = min(max(24_000 // target.people, 2000), 6000)  # to learn from; few people have harder shapes
        if (end - done) % max((end - start) * self.chains // points, 1) == 0:
            x, mu, sigma = (array[..., : self.chains].copy() for array in (self.walkers.x, *self.group))
            self.recent.append((x, Group(mu, sigma)))
        if done < end:
            return
        positions, groups = zip(*self.recent, strict=True)
        history = Group(*np.concatenate(groups, axis=-1))
        typical = unexceptional(history)
        reach = _EARLY_REACH if end < self.burn_in / 2 else _LATE_REACH
        sample = within_reach(np.concatenate([*positions, self.older], axis=-1), typical, reach)
        self.recent, self.older = [], sample[..., scattered(sample.shape[-1], int(_OLDER_SHARE * points))]
        self.proposals = PersonProposals.learn(sample, typical, self.keys, self.iteration + 1, crew)
        if target.hyperpriors:
            self.group_proposals = GroupProposals.learn(history, target)
        if end < self.burn_in:
            self.walkers.rescue_stragglers(self.chains)
