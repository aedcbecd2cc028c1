"""Whether one unit's draws can be trusted, and if not, why."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from cartsfit.posterior.diagnostics import LEAST_DRAWS, Diagnostics, diagnose

LEAST_ESS = 400
# Of the 1% of units that a correct sampler may fail. The rules for stuck chains have the rest.
FALSE_DISAGREEMENT, FALSE_DRIFT = 0.005, 0.001
# A chain is stuck when it accepts less than this share of what the median chain accepts.
STUCK_SHARE = 0.05
_PARAMETERS_AT_ONCE = 256


@dataclass(frozen=True)
class Verdict:
    converged: bool
    least_ess: float
    mixed: bool  # the ensembles agree, nothing drifts, no chain is stuck, and the search has ended
    problems: tuple[str, ...]
    modes: Sequence[
        Mapping[str, Any]
    ] = ()  # of the group and of each person with several, once the run has ended


def judge(
    draws: Mapping[str, np.ndarray],
    ensembles: np.ndarray,
    moved: Mapping[str, np.ndarray],
    log_likelihoods: Mapping[str, np.ndarray] | None = None,
    nan_edges: Mapping[str, Mapping[str, np.ndarray]] | None = None,
    unsearched: Sequence[str] = (),
) -> Verdict:
    """Judge the (chains, draws) of every free parameter, keyed by the name that users should read.

    `moved` holds, for each person, the share of proposals that each chain accepted since burn-in, and
    `log_likelihoods` the draws of their total. `nan_edges` holds, for each person whose posterior is cut off
    by NaN likelihoods, their parameters' values at points on the cut, keyed as in `draws`. `unsearched` names
    those whose search for modes was still finding mass at its limit.
    """
    names, arrays = list(draws), list(draws.values())
    stuck = _stuck_problems(moved)
    if arrays[0].shape[1] < LEAST_DRAWS:
        few = (
            f"only {arrays[0].shape[1]} draws of each chain are stored, too few to judge: raise "
            "sampler.iterations or sampler.keep_last, or lower sampler.thin"
        )
        return Verdict(False, 0.0, not stuck, (*stuck, few))

    blocks = [
        diagnose(np.stack(arrays[start : start + _PARAMETERS_AT_ONCE]), ensembles)
        for start in range(0, len(arrays), _PARAMETERS_AT_ONCE)
    ]
    found = Diagnostics(*np.concatenate(blocks, axis=1))
    ess = np.nan_to_num(np.minimum(found.ess_bulk, found.ess_tail))
    unmixed = (
        *_mode_problems(names, found),
        *_climber_problems(log_likelihoods or {}),
        *stuck,
        *(
            f"the search was still finding modes of {person} when it reached its limit: fix a parameter, or "
            "narrow its prior"
            for person in unsearched[:1]
        ),
    )
    problems = (
        *_nan_problems(nan_edges or {}, draws),
        *unmixed,
        *_ess_problems(names, ess, arrays[0].size, ensembles),
    )
    return Verdict(not problems, float(ess.min()), not unmixed, problems)


def _name_worst(names: Sequence[str], badness: np.ndarray, failing: np.ndarray) -> str:
    worst = names[int(np.where(failing, badness, -np.inf).argmax())]
    others = failing.sum() - 1
    return f"{worst} (and {others} more)" if others else worst


def _mode_problems(names: Sequence[str], found: Diagnostics) -> list[str]:
    problems = []
    disagree = found.agreement < FALSE_DISAGREEMENT / len(names)
    if disagree.any():
        problems.append(
            f"the independent ensembles disagree on {_name_worst(names, found.rhat, disagree)}, with "
            f"nested R-hat {found.rhat[disagree].max():.3f}, so the posterior may have several modes: raise "
            "sampler.burn_in and sampler.max_iterations, or see whether that parameter's prior suits the data"
        )
    if (drifting := found.steadiness < FALSE_DRIFT / len(names)).any():
        problems.append(
            f"the chains are still drifting on {_name_worst(names, -found.steadiness, drifting)}: raise "
            "sampler.burn_in and sampler.max_iterations"
        )
    if (straying := found.strays > 0).any():
        count = int(found.strays[straying].max())
        problems.append(
            f"{'a chain is' if count == 1 else f'{count} chains are'} stuck apart from the others on "
            f"{_name_worst(names, found.strays, straying)}: raise sampler.burn_in and sampler.max_iterations,"
            " or narrow that parameter's prior"
        )
    return problems


def _climber_problems(log_likelihoods: Mapping[str, np.ndarray]) -> list[str]:
    """A chain that ends the run far above the others has found a mode that they missed."""
    problems = []
    for person, levels in log_likelihoods.items():
        median, high = np.quantile(levels, [0.5, 0.9])
        lead = levels[:, -max(levels.shape[1] // 4, 1) :].min(axis=1).max() - median
        if lead > 3 * (high - median) + 3:
            problems.append(
                f"a chain of {person} found a better mode late, {lead:.0f} higher in log likelihood: raise "
                "sampler.max_iterations"
            )
    return problems


def _nan_problems(
    edges: Mapping[str, Mapping[str, np.ndarray]], draws: Mapping[str, np.ndarray]
) -> list[str]:
    """Names the parameter on which the points of the cut lie closest together."""
    if not edges:
        return []
    person, edge = next(iter(edges.items()))
    places = []
    for name, values in edge.items():
        ordered, share = np.sort(values), max(len(values) // 3, 1)  # a third, since there may be two cuts
        widths = ordered[share:] - ordered[:-share]
        places.append(
            (widths.min() / (draws[name].std() + 1e-300), name, ordered[widths.argmin() + share // 2])
        )
    _, name, value = min(places)
    whose = f"{person} (and {len(edges) - 1} more)" if len(edges) > 1 else person
    return [
        f"the likelihood is NaN in part of the posterior of {whose}, beyond about {name} = {value:.3g}, and"
        " the draws leave that part out: mend the model there, or rule those values out with a prior"
    ]


def _stuck_problems(moved: Mapping[str, np.ndarray]) -> list[str]:
    counts = np.array([(share <= STUCK_SHARE * np.median(share)).sum() for share in moved.values()])
    if not counts.any():
        return []
    return [
        f"{counts.max()} of the chains of {_name_worst(list(moved), counts, counts > 0)} got stuck, "
        "accepting almost no proposal: raise sampler.burn_in, or try another sampler.seed"
    ]


def _ess_problems(names: Sequence[str], ess: np.ndarray, stored: int, ensembles: np.ndarray) -> list[str]:
    short = ess < LEAST_ESS
    if not short.any():
        return []
    if ess.min() > stored / 2:
        advice = f"only {stored} draws are stored, so lower sampler.thin or raise sampler.keep_last"
    elif np.ptp(ensembles) == 0:
        advice = "use sampler.moves: adaptive, or raise sampler.iterations"
    else:
        advice = "raise sampler.max_iterations, or fix that parameter or narrow its prior"
    return [
        f"the effective sample size of {_name_worst(names, -ess, short)} is {int(ess.min())}, "
        f"under {LEAST_ESS}: {advice}"
    ]
