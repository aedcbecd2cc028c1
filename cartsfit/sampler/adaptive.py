"""The default sampler: an annealed start, proposals learned in burn-in, and then fixed moves.

Once burn-in ends nothing adapts, and no chain sees another.
"""

from collections.abc import Sequence

import numpy as np

from cartsfit.lanes import padded
from cartsfit.sampler.annealing import anneal_stage
from cartsfit.sampler.chains import Chains
from cartsfit.sampler.crew import Crew
from cartsfit.sampler.gibbs import log_hyperprior, update_group
from cartsfit.sampler.learning import GroupProposals, PersonProposals, rows_of, spread_over, typical_group
from cartsfit.sampler.moves import differential, independence, noncentred, redraw
from cartsfit.sampler.starting import broad_group, from_prior
from cartsfit.sampler.streams import Stream, keys_of
from cartsfit.sampler.target import Group, Target
from cartsfit.sampler.tuning import T
from cartsfit.sampler.walkers import Candidate, Walkers, accepts
from cartsfit.spec.priors import Floats

POPULATIONS = 4
# The shares of burn-in after which the proposals are fitted again.
_REFITS = (0.03, 0.08, 0.16, 0.3, 0.55, 1.0)


class Adaptive(Chains):
    def __init__(self, target: Target, labels: Sequence[object], chains: int, burn_in: int) -> None:
        super().__init__(target, labels, chains, burn_in)
        self.populations = np.arange(chains) * POPULATIONS // chains
        keys = keys_of((label, population) for label in labels for population in range(POPULATIONS))
        people = np.repeat(np.arange(target.people), POPULATIONS)
        self.walkers = from_prior(
            target, people, keys, T.group_particles if target.hyperpriors else T.particles
        )
        self.heat, self.stage = np.zeros(len(people)), 0
        self.group_scale = 0.5
        self.recent: list[tuple[Floats, Group]] = []
        self.log = []

    @property
    def started(self) -> float:
        return 1.0 if self.heat.min() == 1 else self.stage / (self.stage + 10)

    def _advance(self, target: Target, crew: Crew) -> None:
        if self.started < 1:
            self._anneal(target, crew)
            return
        if target.hyperpriors:
            self._iterate_group(target, crew)
        else:
            self._move_people(target, slice(None), T.lone[self.iteration % len(T.lone)], 0)
        if self.burning_in:
            self._adapt(target, crew)
        self.iteration += 1

    def _anneal(self, target: Target, crew: Crew) -> None:
        crew.share(
            lambda rows: anneal_stage(target, self.walkers[rows], self.heat[rows], self.stage),
            len(self.heat),
            most=64,
        )
        self.stage += 1
        if self.started < 1:
            return
        particles, width = self.walkers, padded(self.chains)
        count = particles.x.shape[-1]
        self.sample = (
            particles.x.reshape(target.people, POPULATIONS, -1, count)
            .transpose(0, 2, 1, 3)
            .reshape(target.people, -1, POPULATIONS * count)
        )
        chosen = np.resize(
            self.populations * count + np.resize(spread_over(count, count), self.chains), width
        )
        self.walkers = Walkers.at(
            target, np.arange(target.people), self.keys, self.sample[..., chosen].copy(), self.chains
        )
        self.walkers.evaluations += particles.evaluations.reshape(-1, POPULATIONS).sum(axis=1)
        self.walkers.nan_proposals += particles.nan_proposals.reshape(-1, POPULATIONS).sum(axis=1)
        self.log.append(
            (self.stage, self.walkers.evaluations.sum(), particles.log_likelihood.mean(axis=1)[:4].round(1))
        )
        self.group = broad_group(target, width)
        typical = Group(self.group.mu[:, 0], self.group.sigma[:, 0])
        self.proposals = PersonProposals.learn(self.sample, typical, self.keys, self.iteration, crew)
        self.group_proposals: GroupProposals | None = None

    def _iterate_group(self, target: Target, crew: Crew) -> None:
        stream, priors = self.group_stream(), target.hyperpriors
        old = self.group = update_group(
            self.walkers.x, self.group, priors, stream, T.recoil if self.group_proposals else 0
        )
        plan = T.plan.split()
        moves = plan[self.iteration % len(plan)] if self.group_proposals else "ID"
        weak = self.group_proposals.weak_coordinate(stream) if self.group_proposals else 0
        if "N" not in moves:
            crew.share(lambda rows: self._move_people(target, rows, moves, weak), target.people)
            return
        new = self.group_proposals.step(old, self.group_scale, stream)

        def move_and_carry(rows: slice) -> tuple[slice, Candidate, Floats]:
            self._move_people(target, rows, moves.replace("N", ""), weak)
            walkers = self.walkers[rows]
            proposal = noncentred.carry(walkers.x, rows_of(self.proposals.normal, rows), old, new)
            candidate = walkers.evaluate(target, proposal.x)
            return rows, candidate, walkers.gain(candidate, old, new) + proposal.log_hastings

        parts = crew.share(move_and_carry, target.people)
        gain = np.concatenate([gains for _, _, gains in parts]).sum(axis=0)
        gain += log_hyperprior(new, priors, target.people) - log_hyperprior(old, priors, target.people)
        chosen = accepts(gain, stream)[0]
        for rows, candidate, gains in parts:
            self.walkers[rows].take(candidate, np.tile(chosen, (len(gains), 1)))
        self.group = Group(*(np.where(chosen, after, before) for after, before in zip(new, old, strict=True)))
        if self.burning_in:
            self.group_scale *= np.exp(0.3 * (chosen[: self.chains].mean() - T.accept))

    def _move_people(self, target: Target, rows: slice, moves: str, weak: int) -> None:
        walkers = self.walkers[rows]
        stream = walkers.stream(self.iteration)
        for move in moves:
            if move == "I":
                proposal = independence.propose(
                    walkers.x, rows_of(self.proposals.mixture, rows), self.group, stream
                )
            elif move == "D":
                proposal = differential.propose(walkers.x, rows_of(self.proposals.archive, rows), stream)
            else:
                proposal = redraw.propose(walkers.x, weak, self.group, stream)
            before = walkers.accepted.sum()
            walkers.step(target, proposal, self.group, stream)
            if not self.burning_in:
                self.__dict__.setdefault("acc", {}).setdefault(move, []).append(
                    (walkers.accepted.sum() - before) / walkers.active.sum()
                )

    def _adapt(self, target: Target, crew: Crew) -> None:
        done = self.iteration + 1 - (self.burn_in_ends - self.burn_in)
        edges = [0, *(round(share * self.burn_in) for share in _REFITS)]
        start, end = max(edge for edge in edges if edge < done), min(edge for edge in edges if edge >= done)
        wanted = T.group_sample if target.hyperpriors else T.sample
        if (end - done) % max((end - start) * self.chains // wanted, 1) == 0:
            real = np.s_[..., : self.chains]
            self.recent.append(
                (self.walkers.x[real].copy(), Group(self.group.mu[real], self.group.sigma[real]))
            )
        if done < end:
            return
        positions, groups = zip(*self.recent, strict=True)
        self.recent = []
        older = self.sample[..., spread_over(self.sample.shape[-1], int(wanted * T.older))]
        self.sample = np.concatenate([*positions, older], axis=-1)
        history = Group(*np.concatenate(groups, axis=-1))
        self.proposals = PersonProposals.learn(
            self.sample, typical_group(history), self.keys, self.iteration + 1, crew
        )
        if target.hyperpriors:
            self.group_proposals = GroupProposals.learn(history, target.people)
        if end < self.burn_in:
            self._rescue_stragglers()
        self.log.append(
            (
                done,
                self.walkers.log_likelihood[:, : self.chains].sum(axis=0).mean().round(1),
                self.group.sigma[:, : self.chains].mean(axis=1).round(2),
            )
        )

    def _rescue_stragglers(self) -> None:
        """Move a chain that lies far below the others to a neighbour's place."""
        levels = self.walkers.log_likelihood[:, : self.chains]
        low, high = np.quantile(levels, [0.25, 0.75], axis=1, keepdims=True)
        fine = levels >= low - 4 * (high - low) - 2
        sources = np.tile(np.arange(self.walkers.x.shape[-1]), (len(levels), 1))
        for row, chain in zip(*np.nonzero(~fine), strict=True):
            others = np.flatnonzero(fine[row])
            sources[row, chain] = others[np.abs(others - chain).argmin()]
        self.walkers.copy_chains(sources)
