"""How often the convergence verdict fails a correct sampler. It may fail 1% of units.

The sampler is independence Metropolis on skewed targets, one for each parameter, started in its
stationary law. Like a real run it repeats draws, and its chains accept at different rates.
"""

import sys

import click
import numpy as np

from cartsfit.posterior.verdict import judge

# Parameters, chains, stored draws of a chain, steps between them, units.
CASES = [
    (16, 96, 40, 8, 1500),
    (16, 96, 40, 3, 1500),
    (16, 10, 400, 3, 1000),
    (16, 1000, 4, 50, 500),
    (800, 96, 40, 3, 100),
]


def sample(rng: np.random.Generator, shape: tuple[int, int, int], thin: int) -> tuple[np.ndarray, np.ndarray]:
    """Draws of gamma(2) from exponential proposals, and the share of them that each chain accepted."""
    state = rng.gamma(2, size=shape[:2])
    draws, accepted = np.empty(shape), np.zeros(shape[:2])
    for step in range(shape[2] * thin):
        proposal = rng.exponential(8, state.shape)
        accept = rng.random(state.shape) < proposal / state * np.exp((state - proposal) * 7 / 8)
        state = np.where(accept, proposal, state)
        accepted += accept
        draws[..., step // thin] = state
    return draws, accepted / (shape[2] * thin)


def failures(parameters: int, chains: int, length: int, thin: int, units: int) -> tuple[int, float]:
    """How many units fail, and their median least ESS."""
    rng, names, verdicts = np.random.default_rng(5), list(map(str, range(parameters))), []
    for _ in range(units):
        draws, moved = (
            dict(zip(names, each, strict=True)) for each in sample(rng, (parameters, chains, length), thin)
        )
        verdicts.append(judge(draws, np.arange(chains) % 4, moved))
    return sum(not each.converged for each in verdicts), np.median(
        [each.least_ess for each in verdicts]
    ).item()


if __name__ == "__main__":
    passed = True
    for parameters, chains, length, thin, units in CASES:
        failed, ess = failures(parameters, chains, length, thin, units)
        passed &= failed <= 0.01 * units
        click.echo(f"{parameters} x {chains} x {length} draws, least ESS {ess:.0f}: {failed} of {units} fail")
    sys.exit(0 if passed else 1)
