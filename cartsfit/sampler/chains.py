"""What both samplers share: the chains of a unit's people and of their population."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from cartsfit.sampler.correction import Snapshot, close_enough, log_likelihood_by
from cartsfit.sampler.moves.base import Move, State, Step
from cartsfit.sampler.population import PopulationModel
from cartsfit.sampler.streams import generator, keys_of
from cartsfit.sampler.target import Integers, Target
from cartsfit.sampler.threads import Threads
from cartsfit.spec.priors import Floats

# Wild proposals overflow, and are rejected.
quietly = np.errstate(all="ignore")


class Chains(ABC):
    """All of a sampler's state, and picklable: the target is passed in."""

    state: State
    ensembles: Integers  # each chain's
    interacting: bool  # whether a chain's moves depend on the others after burn-in
    multimodal = False  # whether the start met with many modes

    def __init__(self, target: Target, labels: Sequence[object], chains: int, burn_in: int) -> None:
        """`labels` holds one for each person, and seeds their random numbers."""
        self.labels, self.keys = labels, keys_of(labels)
        self.model = PopulationModel(target.population_prior)
        self.chains, self.burn_in = chains, burn_in
        self._from_the_start(target, trusted=True)

    @property
    def started(self) -> float:
        """How far the work before the first iteration has come, from 0 to 1."""
        return 1.0

    @property
    def sampled(self) -> int:
        """Iterations since burn-in; negative before its end."""
        return self.iteration - self.burn_in_ends

    @property
    def burning_in(self) -> bool:
        return self.sampled < 0

    @quietly
    def advance(self, target: Target, threads: Threads) -> None:
        """Do one iteration, or one stage of the start."""
        self._advance(target.rough if self.rough else target, threads)

    @quietly
    def end_burn_in(self, target: Target, threads: Threads, rough: bool) -> None:
        """Sample from here on; or, if the rough likelihood has misled the chains, start again without it."""
        exact = self._exact(target, threads)
        if close_enough((exact - self.state.walkers.log_likelihood)[:, : self.chains], self.interacting):
            self.state.walkers.accepted[:], self.state.walkers.last_nan[:] = 0, np.nan
            self._begin_run(target, threads, exact, rough)
        else:
            self._from_the_start(target, trusted=False)

    @quietly
    def confirm(self, target: Target, threads: Threads, rough: bool) -> Floats:
        """Make the chains a draw from the exact posterior, and give its log likelihood.

        `rough` says whether to step by the rough likelihood until the next call.
        """
        exact = self._exact(target, threads)
        if self.snapshot:
            log_ratio = self.snapshot.log_ratio(self.state.walkers, exact, self.interacting)
            chance = generator(self.keys[0], 1, self.step).random(np.shape(log_ratio))
            rejected = ~(np.log(chance) < log_ratio)
            exact = self.snapshot.restore(rejected, self.state, exact)
        self._begin_run(target, threads, exact, rough)
        return exact

    def burn_in_again(self) -> None:
        self.burn_in_ends = self.iteration + self.burn_in

    def _apply(self, moves: Sequence[Move], target: Target, threads: Threads) -> None:
        """Each move is reversible, so making them in the opposite order reverses time."""
        for move in moves[:: self.direction]:
            move.apply(self.state, Step(target, threads, self.step, self.direction))
            self.step += 1

    @quietly
    def _from_the_start(self, target: Target, trusted: bool) -> None:
        self.trusted = self.rough = trusted  # whether the rough likelihood may be used, and whether it now is
        self.snapshot: Snapshot | None = None
        self.iteration, self.burn_in_ends = 0, self.burn_in
        self.step = 0  # counts moves, and so names their random numbers
        self.turn, self.direction = 0, 1  # the place in the cycle of moves, and the way round it
        self._prepare(target.rough if trusted else target)

    def _exact(self, target: Target, threads: Threads) -> Floats:
        return (
            log_likelihood_by(target, self.state.walkers, threads)
            if self.rough
            else self.state.walkers.log_likelihood
        )

    def _begin_run(self, target: Target, threads: Threads, exact: Floats, rough: bool) -> None:
        was_rough, self.rough, self.snapshot = self.rough, rough and self.trusted, None
        if not self.rough:
            self.state.walkers.log_likelihood = exact
            return
        if not was_rough:
            self.state.walkers.log_likelihood = log_likelihood_by(target.rough, self.state.walkers, threads)
        self.snapshot = Snapshot.of(self.state, exact)
        rng = generator(self.keys[0], 2, self.step)
        self.turn, self.direction = int(rng.integers(2**32)), int(rng.choice((-1, 1)))

    @abstractmethod
    def _prepare(self, target: Target) -> None:
        """Set up all that the first `_advance` needs."""

    @abstractmethod
    def _advance(self, target: Target, threads: Threads) -> None:
        """Call `_apply`, and go round any cycle of moves in `direction`."""
