"""What both samplers share: the chains of a unit's people and of their group."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np

from cartsfit.sampler.crew import Crew
from cartsfit.sampler.streams import Stream, keys_of
from cartsfit.sampler.target import Group, Integers, Target
from cartsfit.sampler.walkers import Walkers


class Chains(ABC):
    """All of a sampler's state, and picklable: the target is passed in."""

    walkers: Walkers
    group: Group
    populations: Integers  # each chain's

    def __init__(self, target: Target, labels: Sequence[object], chains: int, burn_in: int) -> None:
        """`labels` holds one for each person, and seeds their random numbers."""
        self.keys = keys_of(labels)
        self.group_keys = keys_of((tuple(labels), pooled) for pooled in range(len(target.hyperpriors)))
        self.chains, self.burn_in = chains, burn_in
        self.iteration = 0
        self.step = 0  # counts sweeps, and so names their random numbers
        self.burn_in_ends = burn_in

    @property
    def started(self) -> float:
        """How far the work before the first iteration has come, from 0 to 1."""
        return 1.0

    @property
    def burning_in(self) -> bool:
        return self.iteration < self.burn_in_ends

    def advance(self, target: Target, crew: Crew) -> None:
        """Do one iteration, or one stage of the start."""
        with np.errstate(all="ignore"):  # wild proposals overflow, and are rejected
            self._advance(target, crew)

    def burn_in_again(self) -> None:
        self.burn_in_ends = self.iteration + self.burn_in

    def group_stream(self) -> Stream:
        return Stream(self.group_keys, self.step, self.walkers.x.shape[-1])

    @abstractmethod
    def _advance(self, target: Target, crew: Crew) -> None: ...
