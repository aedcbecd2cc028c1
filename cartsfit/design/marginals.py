"""The prior of one person's unpooled parameter, on whichever scale it was written."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cartsfit.design.parameters import Parameter
from cartsfit.errors import InputError
from cartsfit.spec.links import Link
from cartsfit.spec.priors import Floats, Prior

_TRIES = 2000


@dataclass(frozen=True)
class Marginal:
    name: str
    prior: Prior
    link: Link  # spans just the values that both the prior and the model allow
    is_linked: bool  # the prior is on the link's scale

    @classmethod
    def of(cls, parameter: Parameter, link: Link) -> Marginal:
        prior = parameter.person_prior
        if parameter.pooled or parameter.prior_is_linked:
            return cls(parameter.name, prior, link, is_linked=True)
        low, high = max(link.low, prior.support[0]), min(link.high, prior.support[1])
        if low >= high:
            raise InputError(f"parameters.{parameter.name}.prior: {prior} has no values under {link.high:g}")
        return cls(parameter.name, prior, Link(low, high), is_linked=False)

    @cached_property
    def log_mass(self) -> float:
        """Of a prior on the natural scale, within the range that it is cut to."""
        mass = self.prior.share_under(self.link.high) - self.prior.share_under(self.link.low)
        return math.log(max(mass, 1e-300))

    def log_density_linked(self, linked: Floats, natural: Floats) -> Floats:
        if self.is_linked:
            return self.prior.log_density(linked)
        return self.prior.log_density(natural) + self.link.log_slope(linked) - self.log_mass

    def log_density_natural(self, natural: Floats) -> Floats:
        if not self.is_linked:
            return self.prior.log_density(natural) - self.log_mass
        if self.link.name == "identity":
            return self.prior.log_density(natural)
        linked = self.link.linked(natural)
        return self.prior.log_density(linked) - self.link.log_slope(linked)

    def draw(self, rng: np.random.Generator, size: int) -> Floats:
        """On the natural scale."""
        kept = np.empty(0)
        for _ in range(_TRIES):
            drawn = self.prior.draw(rng, size)
            drawn = self.link.natural(drawn) if self.is_linked else drawn
            kept = np.concatenate([kept, drawn[(drawn > self.link.low) & (drawn < self.link.high)]])
            if len(kept) >= size:
                return kept[:size]
        raise InputError(
            f"parameters.{self.name}.prior: {self.prior} lies almost wholly outside the valid range"
        )
