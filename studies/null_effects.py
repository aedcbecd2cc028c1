"""How often a 95% interval excludes 0 where nothing differs, in linear regressions (specs/null_*.yaml).

Passes if no effect, contrast or interaction does so in over 8% of replicates, and a covariate's in 2% or
more. Unconverged fits count like the others.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import click
import numpy as np
import pandas as pd

from cartsfit.analyses.power import Unsaved, power_summary, statements
from cartsfit.analyses.recovery import Replicates, design_of, recover
from cartsfit.analyses.true_groups import true_groups
from cartsfit.execution.ordered import in_order
from cartsfit.fitting.study import Study
from cartsfit.fitting.units import units_of
from cartsfit.spec.loading import load_spec

SPECS = sorted(Path(__file__).parent.glob("specs/null_*.yaml"))
SIZES_ALONE = ((4, 4), (12, 40))
MOST, LEAST = 0.08, 0.02


@click.command()
@click.argument("specs", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--replicates", default=400, show_default=True)
@click.option("--jobs", type=int)
def study(specs: tuple[Path, ...], replicates: int, jobs: int | None) -> None:
    passed = []
    for spec in specs or SPECS:
        plan = design_of(load_spec(spec))
        if plan.pooling == "group":
            passed.append(holds(spec.stem, recover(plan, replicates, False, jobs)[1]))
        else:
            passed += [
                holds(f"{spec.stem} {sizes}", each) for sizes, each in regrouped(plan, replicates, jobs)
            ]
    sys.exit(not all(passed))


def regrouped(plan: Study, count: int, jobs: int | None) -> Iterator[tuple[tuple[int, int], pd.DataFrame]]:
    """A lone person's fit does not depend on their group, so each is fitted once and dealt out many times."""
    replicates, rng = Replicates(plan, from_prior=False), np.random.default_rng(1)
    everyone = replicates[0].study
    tasks = [(0, label) for label in replicates[0].units]
    fits = dict(zip(replicates[0].units, in_order(replicates.fit, tasks, jobs, str), strict=True))
    truths = {
        subgroup._replace(group=group): own
        for subgroup, own in true_groups(replicates.truth, everyone).items()
        for group in "ab"
    }
    participants = sorted({person.participant for person in everyone.people})
    for sizes in SIZES_ALONE:
        cases = []
        for number in range(count):
            chosen = rng.choice(participants, sum(sizes), replace=False)
            groups = dict(zip(chosen, "a" * sizes[0] + "b" * sizes[1], strict=True))
            people = [one for one in everyone.people if one.participant in groups]
            dealt = everyone.subset([replace(one, group=groups[one.participant]) for one in people])
            sampler = dealt.spec.sampler.model_copy(update={"seed": number})
            dealt = replace(dealt, spec=dealt.spec.model_copy(update={"sampler": sampler}))
            results = Unsaved(dealt, {unit: fits[unit.label] for unit in units_of(dealt)})
            cases.append(statements(results, truths, contrasts=True).assign(replicate=number))
        yield sizes, pd.concat(cases)


def holds(name: str, cases: pd.DataFrame) -> bool:
    rates = power_summary(cases).query("truth == 0")
    covariate = rates["parameter"].str.startswith("age") & rates["leading"]
    passed = rates["excludes_zero"].max() <= MOST and (rates["excludes_zero"][covariate] >= LEAST).all()
    unconverged = cases.loc[~cases["converged"], "replicate"].nunique()
    click.echo(f"{name}: {'passed' if passed else 'FAILED'}; {unconverged} replicates unconverged")
    shown = rates.drop(columns=["leading", "truth", "coverage", "bayes_factor", "converged"])
    click.echo(shown.dropna(axis="columns", how="all").to_string(index=False) + "\n")
    return bool(passed)


if __name__ == "__main__":
    study()
