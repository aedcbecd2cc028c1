"""Does the default sampler converge, and do different seeds agree? On simulated people and groups.

Usage: python studies/convergence.py [people] [alone] [threes] [study]    (default: all)
"""

import sys
import time
from pathlib import Path

import cartsfit.cli.main  # noqa: F401 (holds BLAS to one thread, as the command does)

# isort: split
import numpy as np

from cartsfit.analyses.simulation import simulate_study
from cartsfit.execution.ordered import in_order
from cartsfit.fitting.run import UnitResult, UnitRun
from cartsfit.fitting.study import Study
from cartsfit.fitting.units import units_of
from cartsfit.spec.loading import load_spec

SPECS = Path(__file__).parent / "specs"
# Games: people. As in the published study, most have 60 or fewer.
PEOPLE = {5: 50, 10: 45, 20: 45, 60: 48, 150: 7, 400: 3, 1000: 2}


def simulated(spec: str, seed: int, *overrides: str) -> Study:
    return simulate_study(load_spec(SPECS / spec, overrides), np.random.default_rng(seed)).study


def fit_all(studies: list[Study]) -> list[UnitResult]:
    def fit(study: Study, channel) -> UnitResult:
        run = UnitRun(study)
        while not run.finished:
            run.advance(channel.threads)
        return run.result()

    return list(in_order(fit, studies, None, lambda study: study.people[0].participant))


def tally(name: str, results: list[UnitResult]) -> int:
    converged = sum(result.verdict.converged for result in results)
    longer = sum(result.iterations > 2500 for result in results)
    least = np.median([result.verdict.least_ess for result in results])
    print(f"{name}: {converged} of {len(results)} converged; {longer} went on; median least ESS {least:.0f}")
    for index, result in enumerate(results):
        if not result.verdict.converged:
            print(f"  {index}: {result.verdict.problems[0]}")
    sys.stdout.flush()
    return converged


def people() -> bool:
    converged = 0
    for games, count in PEOPLE.items():
        studies = [
            simulated("varied_people.yaml", games * 1000 + i, f"simulate.games={games}") for i in range(count)
        ]
        converged += tally(f"{games} games", fit_all(studies))
    return converged >= 0.98 * sum(PEOPLE.values())


def alone() -> bool:
    cases = [(f"simulate={{groups: {{one: 1}}, blocks: {seed % 4 + 1}}}", seed) for seed in range(40)]
    studies = [simulated("car_study.yaml", seed, design) for design, seed in cases]
    return tally("CAR people alone, 1 to 4 blocks", fit_all(studies)) >= 0.98 * len(studies)


def threes() -> bool:
    studies = [simulated("car_study.yaml", seed, "simulate.groups={three: 3}") for seed in range(10)]
    return tally("groups of 3", fit_all(studies)) == len(studies)


def study() -> bool:
    medians, spreads, converged = [], [], 0
    for seed in (1, 2, 3):
        whole, began = simulated("car_study.yaml", 0, f"sampler.seed={seed}"), time.monotonic()
        results = fit_all([whole.subset(unit.people) for unit in units_of(whole)])
        converged += tally(f"80 + 50 people, seed {seed}, {time.monotonic() - began:.0f} s", results)
        draws = np.array([values for result in results for values in result.group_draws.values()])
        medians.append(np.median(draws, axis=(1, 2)))
        spreads.append(draws.std(axis=(1, 2)))
    widest = (np.ptp(medians, axis=0) / np.mean(spreads, axis=0)).max()
    print(f"the seeds' group medians lie within {widest:.3f} posterior SD of each other")
    return converged == 6 and widest < 0.25


if __name__ == "__main__":
    parts = {part.__name__: part for part in (people, alone, threes, study)}
    passed = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(not all(passed))
