"""Chooses and keeps the draws that are stored."""

from collections import deque
from itertools import count
from typing import NamedTuple

from cartsfit.sampler.chains import Chains
from cartsfit.sampler.target import Target
from cartsfit.sampler.threads import Threads
from cartsfit.spec.population import PopulationDraws
from cartsfit.spec.priors import Floats
from cartsfit.spec.schema import SamplerSpec

_MOST_DRAWS = 5600  # thinning doubles past it, which leaves about 4,000
_LEAST_PER_CHAIN = 24


class Draw(NamedTuple):
    number: int  # iterations since burn-in
    x: Floats  # [person, coordinate, chain]
    log_likelihood: Floats
    population: PopulationDraws


def thinning(sampler: SamplerSpec, sampled: int) -> int:
    """The stride after so many iterations. Each divides the next, so a longer run needs no dropped draw."""
    if sampler.thin:
        return sampler.thin
    kept, most = sampler.keep_last or sampled, max(_MOST_DRAWS // sampler.chains, _LEAST_PER_CHAIN)
    strides = (3 * 2**power // 2 for power in count())  # 1, 3, 6, 12, ...
    return next(stride for stride in strides if kept // stride <= most)


def stored_draws(sampler: SamplerSpec) -> int:
    """The most draws that a person can end with."""
    if sampler.thin or sampler.keep_last:
        kept = sampler.keep_last or sampler.max_iterations - sampler.burn_in
        return sampler.chains * -(-kept // thinning(sampler, kept))
    return max(_MOST_DRAWS, _LEAST_PER_CHAIN * sampler.chains)


def advance(
    draws: deque[Draw], chains: Chains, target: Target, sampler: SamplerSpec, threads: Threads
) -> None:
    """Take the chains one iteration on, and keep the draw if one is due."""
    # Where every iteration is stored, each needs the exact likelihood anyway.
    if chains.started == 1 and chains.sampled == 0:
        chains.end_burn_in(target, threads, rough=thinning(sampler, 1) > 1)
    chains.advance(target, threads)
    if (sampled := chains.sampled) <= 0:
        return
    stride = thinning(sampler, sampled)
    if stride > thinning(sampler, sampled - 1):
        kept = [draw for draw in draws if draw.number % stride == 0]
        draws.clear()
        draws.extend(kept)
    if sampled % stride == 0:
        log_likelihood = chains.confirm(target, threads, rough=thinning(sampler, sampled + 1) > 1)
        arrays = chains.state.walkers.x, log_likelihood, *chains.model.draws(chains.state.population)
        x, log_likelihood, *population = (array[..., : chains.chains].copy() for array in arrays)
        draws.append(Draw(sampled, x, log_likelihood, PopulationDraws(*population)))
    while sampler.keep_last and draws and draws[0].number <= sampled - sampler.keep_last:
        draws.popleft()
