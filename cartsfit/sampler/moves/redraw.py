"""Redraw one pooled coordinate from the group distribution: the quickest move where the data say little."""

import numpy as np

from cartsfit.sampler.streams import Stream
from cartsfit.sampler.target import Group
from cartsfit.sampler.walkers import Proposal
from cartsfit.spec.priors import Floats


def propose(x: Floats, coordinate: int, group: Group, stream: Stream) -> Proposal:
    mu, sigma, standard = group.mu[coordinate], group.sigma[coordinate], stream.normal(1)[:, 0]
    moved = x.copy()
    moved[:, coordinate] = mu + sigma * standard
    return Proposal(moved, 0.5 * (np.square(standard) - np.square((x[:, coordinate] - mu) / sigma)))
