"""Rank-normalised convergence diagnostics, for thousands of parameters at once.

ESS and split R-hat follow Vehtari et al. (2021), nested R-hat Margossian et al. (2024), whose
superchains are the ensembles here.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, ndtri, stdtr

from cartsfit.posterior.autocorrelation import effective_size
from cartsfit.posterior.ranks import normal_scores
from cartsfit.sampler.threads import spare

LEAST_DRAWS = 4  # a chain is split in two, and each half needs a variance
_TAILS = (0.05, 0.95)
_APART_MADS, _APART_SDS, _APART_SHARE = 6.0, 1.0, 0.04  # six MADs are four SDs of the chains' means
_VALUES_AT_ONCE = 2**16  # keeps the working arrays in the processor's cache


class Diagnostics(NamedTuple):
    """One value a parameter; NaN where its draws are too few, constant or not finite."""

    ess_bulk: np.ndarray
    ess_tail: np.ndarray
    rhat: np.ndarray  # nested with several ensembles, split with one
    agreement: np.ndarray  # p-value of the ensembles' differences in location and spread
    steadiness: np.ndarray  # p-value of the change in location and spread from the first half to the second
    strays: np.ndarray  # chains that spend the whole run far from the others


def diagnose(draws: np.ndarray, ensembles: np.ndarray) -> Diagnostics:
    """Diagnose `draws` of shape (..., chains, draws); `ensembles` labels each chain."""
    *shape, chains, length = draws.shape
    flat = draws.reshape(int(np.prod(shape)), chains, length)
    found = np.full((len(Diagnostics._fields), len(flat)), np.nan)
    if length >= LEAST_DRAWS:
        members = (ensembles[:, None] == np.unique(ensembles)).astype(float)
        usable = np.flatnonzero(np.isfinite(flat).all((1, 2)) & (flat.max((1, 2)) > flat.min((1, 2))))
        step = max(1, _VALUES_AT_ONCE // (chains * length))
        with np.errstate(divide="ignore", invalid="ignore"):
            blocks = [usable[start : start + step] for start in range(0, len(usable), step)]
            parts = spare().map(
                lambda rows: _diagnose_block(np.ascontiguousarray(flat[rows], float), members), blocks
            )
        for rows, part in zip(blocks, parts, strict=True):
            found[:, rows] = part
    return Diagnostics(*found.reshape(len(found), *shape))


def _diagnose_block(draws: np.ndarray, members: np.ndarray) -> Diagnostics:
    count, chains, length = draws.shape
    half = length // 2
    halves = np.concatenate([draws[..., :half], draws[..., -half:]], axis=1)
    both, cuts = normal_scores(halves, _TAILS)
    scores = both[0]
    tails = [effective_size((halves <= cut[:, None, None]).astype(float)) for cut in cuts]

    means = both.mean(-1)
    variances = (np.vecdot(both, both) - half * np.square(means)).clip(0) / (half - 1)
    chain_means = means.reshape(2, count, 2, chains).mean(2)
    if members.shape[1] == 1:
        rhat = np.sqrt(means.var(-1, ddof=1) / variances.mean(-1) + (half - 1) / half)
        agreement = np.ones(count)
    else:
        rhat = _nested_rhat(means, variances, np.tile(members, (2, 1)))
        agreement = np.minimum(1, 2 * np.fmin(*_analysis_of_variance(chain_means, members)))
    half_means = means.reshape(2, count, 2, chains)
    steadiness = np.minimum(1, 2 * np.fmin(*_paired_t_test(half_means[:, :, 1] - half_means[:, :, 0])))
    strays = np.maximum(
        _trapped(scores.reshape(count, 2, chains, half), chain_means[0]), _apart(half_means[0])
    )
    return Diagnostics(effective_size(scores), np.fmin(*tails), np.fmax(*rhat), agreement, steadiness, strays)


def _ensemble_moments(means: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each ensemble's mean of its chains' means, and their sum of squares about it."""
    centres = means @ members / members.sum(0)
    return centres, (means - centres @ members.T) ** 2 @ members


def _nested_rhat(means: np.ndarray, variances: np.ndarray, members: np.ndarray) -> np.ndarray:
    sizes = members.sum(0)
    centres, squares = _ensemble_moments(means, members)
    within = squares / (sizes - 1) + variances @ members / sizes
    return np.sqrt(1 + centres.var(-1, ddof=1) / within.mean(-1))


def _analysis_of_variance(means: np.ndarray, members: np.ndarray) -> np.ndarray:
    """The F test of ensembles against the spread of their chains, which are independent replicates."""
    chains, count = members.shape
    centres, squares = _ensemble_moments(means, members)
    between = (centres - means.mean(-1, keepdims=True)) ** 2 @ members.sum(0) / (count - 1)
    return fdtrc(count - 1, chains - count, between / (squares.sum(-1) / (chains - count)))


def _paired_t_test(changes: np.ndarray) -> np.ndarray:
    """Against the spread of the chains' own changes, which needs no estimate of their autocorrelation."""
    chains = changes.shape[-1]
    return 2 * stdtr(chains - 1, -np.abs(changes.mean(-1)) / changes.std(-1, ddof=1) * np.sqrt(chains))


def _apart(half_means: np.ndarray) -> np.ndarray:
    """Count chains that sit together to one side in both halves, if they are enough to matter.

    Spread over the ensembles, they would only widen the F test's yardstick.
    """
    offsets = half_means - np.median(half_means, axis=(1, 2), keepdims=True)
    whole = offsets.mean(1)
    outlying = np.abs(whole) > _APART_MADS * np.median(np.abs(whole), axis=-1, keepdims=True)
    counts = np.max([(outlying & (side * offsets > _APART_SDS).all(1)).sum(-1) for side in (-1, 1)], axis=0)
    return np.where(counts >= max(_APART_SHARE * whole.shape[-1], 2), counts, 0)


def _trapped(scores: np.ndarray, chain_means: np.ndarray) -> np.ndarray:
    """Count chains trapped in a mode of their own: among a hundred, one leaves the ESS looking fine."""
    parameter, chain = np.nonzero(np.abs(chain_means) > 6 * chain_means.std(-1, keepdims=True))
    outward = scores[parameter, :, chain] * np.sign(chain_means[parameter, chain])[:, None, None]
    return np.bincount(parameter[(outward > ndtri(0.975)).all((1, 2))], minlength=len(scores))
