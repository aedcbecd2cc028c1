"""Does the default sampler converge, and do different seeds agree? On simulated people and groups.

Usage: python studies/convergence.py [--jobs N] [--data FOLDER] [PART...]    (default: all)
`colour_shape` fits real data from FOLDER, which docs/validation.md describes, and is left out without it.
"""

import argparse
import os
import sys
from pathlib import Path

import cartsfit.cli.main  # noqa: F401 (holds BLAS to one thread, as the command does)

# isort: split
import numpy as np

from cartsfit.analyses.simulation import simulate_study
from cartsfit.execution.ordered import in_order
from cartsfit.fitting.run import UnitResult, UnitRun
from cartsfit.fitting.study import Study, load_study
from cartsfit.fitting.units import units_of
from cartsfit.spec.loading import load_spec

SPECS = Path(__file__).parent / "specs"
# Games: people. As in the published study, most have 60 or fewer.
PEOPLE = {5: 50, 10: 45, 20: 45, 60: 48, 150: 7, 400: 3, 1000: 2}
OPTIONS = argparse.Namespace(jobs=None, data=None)


def simulated(spec: str, seed: int, *overrides: str) -> Study:
    return simulate_study(load_spec(SPECS / spec, overrides), np.random.default_rng(seed)).study


def fit(study: Study, channel) -> UnitResult:
    run = UnitRun(study)
    while not run.finished:
        run.advance(channel.threads)
    return run.result()


def fit_all(name: str, studies: list[Study]) -> list[UnitResult]:
    """Fit every unit of these studies, and say how it went."""
    units, began = [study.subset(unit.people) for study in studies for unit in units_of(study)], os.times()
    results = list(in_order(fit, units, OPTIONS.jobs, lambda study: study.people[0].participant))
    seconds, longer = sum(os.times()[2:4]) - sum(began[2:4]), [result.iterations for result in results]
    least = np.median([result.verdict.least_ess for result in results])
    print(
        f"{name}: {converged(results)} of {len(results)} converged;"
        f" {sum(each > 2500 for each in longer)} went on, to at most {max(longer):,} iterations;"
        f" median least ESS {least:.0f}; {seconds:.0f} CPU-seconds"
    )
    for index, result in enumerate(results):
        if not result.verdict.converged:
            print(f"  {index}: {result.verdict.problems[0]}")
    sys.stdout.flush()
    return results


def converged(results: list[UnitResult]) -> int:
    return sum(result.verdict.converged for result in results)


def all_converge(name: str, *studies: Study) -> bool:
    return all(result.verdict.converged for result in fit_all(name, list(studies)))


def people() -> bool:
    passed = 0
    for games, count in PEOPLE.items():
        studies = [
            simulated("varied_people.yaml", games * 1000 + i, f"simulate.games={games}") for i in range(count)
        ]
        passed += converged(fit_all(f"{games} games", studies))
    return passed >= 0.98 * sum(PEOPLE.values())


def alone() -> bool:
    cases = [(f"simulate={{groups: {{one: 1}}, blocks: {seed % 4 + 1}}}", seed) for seed in range(40)]
    studies = [simulated("car_study.yaml", seed, design) for design, seed in cases]
    return converged(fit_all("CAR people alone, 1 to 4 blocks", studies)) >= 0.98 * len(studies)


def threes() -> bool:
    studies = [simulated("car_study.yaml", seed, "simulate.groups={three: 3}") for seed in range(10)]
    return all_converge("groups of 3", *studies)


def study() -> bool:
    medians, spreads, passed = [], [], 0
    for seed in (1, 2, 3):
        results = fit_all(
            f"80 + 50 people, seed {seed}", [simulated("car_study.yaml", 0, f"sampler.seed={seed}")]
        )
        passed += converged(results)
        draws = np.array([values for result in results for values in result.group_draws.values()])
        medians.append(np.median(draws, axis=(1, 2)))
        spreads.append(draws.std(axis=(1, 2)))
    widest = (np.ptp(medians, axis=0) / np.mean(spreads, axis=0)).max()
    print(f"the seeds' group medians lie within {widest:.3f} posterior SD of each other")
    return passed == 6 and widest < 0.25


def training() -> bool:
    return all_converge("age * session on three parameters, 130 people", simulated("car_training.yaml", 0))


def players() -> bool:
    return all_converge("20 pooled players of 60 games", simulated("switching_group.yaml", 0))


def many_players() -> bool:
    group = simulated("switching_group.yaml", 0, "simulate.groups.all=167")
    return all_converge("167 pooled players of 60 games", group)


def colour_shape() -> bool:
    files = OPTIONS.data.absolute() / "colour_shape/{participant}_task-taskswitch_events.tsv"
    spec = load_spec(SPECS / "real_colour_shape.yaml", [f"data.path='{files}'"])
    return all_converge("the colour-shape task, pooled", load_study(spec))


if __name__ == "__main__":
    parts = {part.__name__: part for part in (people, alone, threes, study, training, players, many_players)}
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--data", type=Path)
    parser.add_argument("parts", nargs="*")
    parser.parse_args(namespace=OPTIONS)
    parts |= {"colour_shape": colour_shape} if OPTIONS.data else {}
    if set(OPTIONS.parts) - set(parts):
        parser.error(f"the parts are: {', '.join(parts)}")
    passed = [parts[name]() for name in OPTIONS.parts or parts]
    sys.exit(not all(passed))
