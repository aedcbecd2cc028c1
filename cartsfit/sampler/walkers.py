"""The chains' positions, and the Metropolis rule that moves them."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

import numpy as np

from cartsfit.lanes import compiled
from cartsfit.sampler.streams import Keys, Stream
from cartsfit.sampler.target import Flags, Group, Integers, Target
from cartsfit.spec.priors import Floats


class Proposal(NamedTuple):
    x: Floats
    log_hastings: Floats  # log q(old | new) - log q(new | old)


class Candidate(NamedTuple):
    x: Floats
    log_prior: Floats
    log_likelihood: Floats


@dataclass
class Walkers:
    """The chain axis is padded to a whole number of lanes; `active` marks the real chains."""

    people: Integers  # each row's person
    keys: Keys
    active: Flags
    x: Floats
    log_prior: Floats  # of the unpooled coordinates
    log_likelihood: Floats
    accepted: Integers  # [row, chain]
    nan_proposals: Integers  # [row]
    evaluations: Integers  # [row]

    @classmethod
    def at(cls, target: Target, people: Integers, keys: Keys, x: Floats, chains: int) -> "Walkers":
        active = np.tile(np.arange(x.shape[-1]) < chains, (len(people), 1))
        nothing, counts = np.zeros(active.shape), np.zeros(len(people), np.int64)
        walkers = cls(
            people, keys, active, x, nothing, nothing, nothing.astype(np.int64), counts, counts.copy()
        )
        _, walkers.log_prior, walkers.log_likelihood = walkers.evaluate(target, x)
        return walkers

    def __getitem__(self, rows: Any) -> "Walkers":
        """A view when `rows` is a slice."""
        return Walkers(*(getattr(self, field.name)[rows] for field in fields(self)))

    def only(self, chains: Flags) -> "Walkers":
        """A view in which the other chains stand still."""
        return replace(self, active=self.active & chains)

    def stream(self, step: int) -> Stream:
        return Stream(self.keys, step, self.x.shape[-1])

    def evaluate(self, target: Target, x: Floats) -> Candidate:
        log_prior, log_likelihood = target.evaluate(self.people, x, self.active)
        _screen(self.active, log_prior, log_likelihood, self.nan_proposals, self.evaluations)
        return Candidate(x, log_prior, log_likelihood)

    def gain(self, candidate: Candidate, old: Group, new: Group, heat: Floats | None = None) -> Floats:
        """The rise in log posterior, with the likelihood and the unpooled prior to the powers heat[row]."""
        heat = np.ones((len(self.people), 2)) if heat is None else heat
        return _gain(
            (self.x, self.log_prior, self.log_likelihood), tuple(candidate), tuple(old), tuple(new), heat
        )

    def take(self, candidate: Candidate, chosen: Flags) -> None:
        _take((self.x, self.log_prior, self.log_likelihood), tuple(candidate), chosen, self.accepted)

    def copy_chains(self, sources: Integers) -> None:
        """Put each chain where chain sources[row, chain] is."""
        self.x[:] = np.take_along_axis(self.x, sources[:, None], axis=-1)
        for values in (self.log_prior, self.log_likelihood):
            values[:] = np.take_along_axis(values, sources, axis=-1)

    def rescue_stragglers(self, chains: int) -> None:
        """Put a chain that lies far below the others in its nearest neighbour's place. Burn-in only."""
        levels = self.log_likelihood[:, :chains]
        low, high = np.quantile(levels, [0.25, 0.75], axis=1, keepdims=True)
        straggling = levels < low - 4 * (high - low) - 2
        sources = np.tile(np.arange(self.x.shape[-1]), (len(levels), 1))
        for row, chain in zip(*np.nonzero(straggling), strict=True):
            others = np.flatnonzero(~straggling[row])
            sources[row, chain] = others[np.abs(others - chain).argmin()]
        self.copy_chains(sources)

    def follow_leaders(self, chains: int) -> None:
        """Put every fourth chain with one of the three best, in case they found a mode. Burn-in only."""
        leaders = np.argsort(-self.log_likelihood[:, :chains], kind="stable")[:, :3]
        sources = np.tile(np.arange(self.x.shape[-1]), (len(leaders), 1))
        followers = np.arange(0, chains, 4)
        sources[:, followers] = leaders[:, np.arange(len(followers)) % 3]
        self.copy_chains(sources)

    def step(
        self, target: Target, proposal: Proposal, group: Group, stream: Stream, heat: Floats | None = None
    ) -> None:
        candidate = self.evaluate(target, proposal.x)
        self.take(
            candidate, accepts(self.gain(candidate, group, group, heat) + proposal.log_hastings, stream)
        )


def accepts(log_ratio: Floats, stream: Stream) -> Flags:
    """Metropolis's rule. It rejects a NaN."""
    return np.log(stream.uniform(1)[:, 0]) < log_ratio


@compiled
def _screen(
    active: Flags, log_prior: Floats, log_likelihood: Floats, nans: Integers, evaluations: Integers
) -> None:
    for row in range(active.shape[0]):
        for chain in range(active.shape[1]):
            evaluated = active[row, chain] and log_prior[row, chain] > -np.inf
            failed = evaluated and not log_likelihood[row, chain] < np.inf
            evaluations[row] += evaluated
            nans[row] += failed
            if failed or not evaluated:
                log_likelihood[row, chain] = -np.inf


@compiled
def _gain(old: Any, new: Any, old_group: Any, new_group: Any, heat: Floats) -> Floats:
    """Leaves out the groups' normalising constants, which cancel unless sigma moves."""
    gain = np.empty_like(old[1])
    for row in range(gain.shape[0]):
        for chain in range(gain.shape[1]):
            likelihood = new[2][row, chain] - old[2][row, chain]
            gain[row, chain] = heat[row, 0] * likelihood + heat[row, 1] * (
                new[1][row, chain] - old[1][row, chain]
            )
        for pooled in range(len(old_group[0])):
            for chain in range(gain.shape[1]):
                before = (old[0][row, pooled, chain] - old_group[0][pooled, chain]) / old_group[1][
                    pooled, chain
                ]
                after = (new[0][row, pooled, chain] - new_group[0][pooled, chain]) / new_group[1][
                    pooled, chain
                ]
                gain[row, chain] += 0.5 * (before * before - after * after)
    return gain


@compiled
def _take(old: Any, new: Any, chosen: Flags, accepted: Integers) -> None:
    (x, log_prior, log_likelihood), (new_x, new_prior, new_likelihood) = old, new
    for row in range(chosen.shape[0]):
        for chain in range(chosen.shape[1]):
            if chosen[row, chain]:
                for coordinate in range(x.shape[1]):
                    x[row, coordinate, chain] = new_x[row, coordinate, chain]
                log_prior[row, chain] = new_prior[row, chain]
                log_likelihood[row, chain] = new_likelihood[row, chain]
                accepted[row, chain] += 1
