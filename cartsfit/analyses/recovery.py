"""Simulating a study from known values, fitting it, and measuring what comes back."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from cartsfit.analyses.groups import rng_for
from cartsfit.analyses.plan import plan_of
from cartsfit.analyses.power import Truths, Unsaved, statements
from cartsfit.analyses.simulation import simulate_outcomes, simulate_people
from cartsfit.analyses.true_groups import true_groups
from cartsfit.analyses.truth import Truth
from cartsfit.execution.ordered import in_order
from cartsfit.fitting.run import UnitResult, UnitRun
from cartsfit.fitting.units import Unit, units_of
from cartsfit.models.presentation import Subgroup
from cartsfit.posterior.calibration import FALSE_ALARMS, is_calibrated, rank_of
from cartsfit.posterior.summaries import describe

if TYPE_CHECKING:
    from cartsfit.execution.workers import Channel
    from cartsfit.fitting.study import Study
    from cartsfit.spec.priors import Floats
    from cartsfit.spec.schema import Spec
    from cartsfit.trials import Person


def design_of(spec: Spec) -> Study:
    """The trials that every replicate has: the `simulate` block's, or else the data's."""
    return plan_of(spec, rng_for(spec.sampler.seed, "design"))


def not_generative(study: Study) -> list[str]:
    """Settings under which even a right posterior gives uneven ranks."""
    unscored = study.rt_min > 0 and ("rt" in study.people[0].columns or "rt" in study.model.outcomes)
    return study.model.not_generative() + ([f"data.rt_min is {study.rt_min:g}, not 0"] if unscored else [])


class Replicate(NamedTuple):
    number: int
    study: Study
    units: Mapping[str, Unit]  # by label
    values: Mapping[Person, Floats]
    drawn_groups: Truths  # from the prior


class Replicates:
    """Each follows from the seed, so a worker and the main process can both make it and send only draws."""

    def __init__(self, plan: Study, from_prior: bool) -> None:
        self.truth = None if from_prior else Truth(plan)
        if from_prior and plan.model.planned and any(each.from_data for each in plan.model.parameters):
            plan = simulate_people(plan, rng_for(plan.spec.sampler.seed, "pilot")).as_fitted()
        self.plan = plan
        self._last: Replicate | None = None

    def __getitem__(self, number: int) -> Replicate:
        if self._last is None or self._last.number != number:
            self._last = self._simulate(number)
        return self._last

    def _simulate(self, number: int) -> Replicate:
        plan, groups = self.plan, {}
        rng = rng_for(plan.spec.sampler.seed, "recover", number)
        sampler = plan.spec.sampler.model_copy(update={"seed": int(rng.integers(2**31))})
        plan = replace(plan, spec=plan.spec.model_copy(update={"sampler": sampler}))
        if self.truth:
            coefficients = self.truth.draw(rng)
            study = simulate_outcomes(plan, self.truth.values(plan, coefficients), rng).as_fitted()
            values = self.truth.values(study, coefficients)
        else:
            drawn: dict[Person, Floats] = {}
            for unit in units_of(plan):
                own, group = plan.draw_prior(unit.people, 1, rng)
                drawn |= zip(unit.people, own[:, 0], strict=True)
                groups[Subgroup.of(unit.people[0])] = {name: float(each[0]) for name, each in group.items()}
            values = np.array([drawn[person] for person in plan.people])
            study = simulate_outcomes(plan, values, rng).study  # under the priors that the truth came from
        units = {unit.label: unit for unit in units_of(study)}
        return Replicate(number, study, units, dict(zip(study.people, values, strict=True)), groups)

    def fit(self, task: tuple[int, str], channel: Channel) -> UnitResult | None:
        """None where a filter on the outcome has left the unit no rows."""
        replicate = self[task[0]]
        if task[1] not in replicate.units:
            return None
        run = UnitRun(replicate.study.subset(replicate.units[task[1]].people))
        while not run.finished:
            run.advance(channel.threads)
        return run.result()


def recover(plan: Study, count: int, from_prior: bool, jobs: int | None) -> tuple[pd.DataFrame, pd.DataFrame]:
    """A row for every true value, and one for every statement about groups, in every replicate."""
    replicates, labels = Replicates(plan, from_prior), [unit.label for unit in units_of(plan)]
    tasks = [(number, label) for number in range(count) for label in labels]
    fits = in_order(replicates.fit, tasks, jobs, lambda task: f"replicate {task[0]} of {task[1]!r}")
    cases, said = [], []
    results: dict[Unit, UnitResult] = {}
    for (number, label), result in zip(tasks, fits, strict=True):
        replicate = replicates[number]
        results |= {replicate.units[label]: result} if result else {}
        if label != labels[-1]:
            continue
        truths = (
            true_groups(replicates.truth, replicate.study) if replicates.truth else replicate.drawn_groups
        )
        cases.append(pd.concat(_unit_cases(replicate, truths, *each) for each in results.items()))
        own = statements(Unsaved(replicate.study, results), truths, contrasts=not from_prior)
        said.append(own.assign(replicate=number)[["replicate", *own]])
        results = {}
    return pd.concat(cases, ignore_index=True), pd.concat(said, ignore_index=True)


def _unit_cases(replicate: Replicate, truths: Truths, unit: Unit, result: UnitResult) -> pd.DataFrame:
    study, subgroup = replicate.study, Subgroup.of(unit.people[0])
    rows: list[tuple[str | None, str, float, bool]] = []
    draws: list[Floats] = []
    for name, own in result.group_draws.items():
        rows.append((None, name, truths[subgroup][name], True))
        draws.append(own)
    for index, person in enumerate(unit.people):
        values = replicate.values[person]
        truth = dict(zip(study.names, values, strict=True))
        truth |= {name: ratio[0] for name, ratio in study.ratios(person, values[None]).items()}
        # People fitted together have related ranks, so the band can take only one of them.
        chosen = index == replicate.number % len(unit.people)
        for name in (
            name for name in truth if name in result.draws and np.ptp(result.draws[name][index]) > 0
        ):
            rows.append((person.participant, name, truth[name], chosen))
            draws.append(result.draws[name][index])
    participants, names, true, independent = zip(*rows, strict=True)
    flat = np.reshape(draws, (len(rows), -1))
    found = describe(flat)
    columns = {
        "replicate": replicate.number,
        "level": ["group" if each is None else "participant" for each in participants],
        **subgroup.columns(),
        "participant": pd.array(participants, "string"),
        "parameter": names,
        "truth": true,
        **{name: found[name] for name in ("mean", "median", "hpd_low", "hpd_high")},
        "rank": rank_of(np.array(true), flat),
        "independent": independent,
        "converged": bool(result.verdict.converged),
    }
    return pd.DataFrame(columns)[np.isfinite(true)]


def recovery_summary(cases: pd.DataFrame, from_prior: bool) -> pd.DataFrame:
    """For each parameter, how its posterior medians, HPDs and ranks stand to the truth."""
    grouped = cases.groupby(["level", "parameter"], sort=False)

    def measures(own: pd.DataFrame) -> pd.Series:
        truth, median, ranks = own["truth"], own["median"], own["rank"][own["independent"]].to_numpy()
        varies = len(own) > 2 and np.ptp(truth) > 1e-9 and np.ptp(median) > 0
        return pd.Series(
            {
                "cases": len(own),
                "bias": np.mean(median - truth),
                "rmse": np.sqrt(np.mean((median - truth) ** 2)),
                "correlation": truth.corr(median) if varies else np.nan,
                "coverage": truth.between(own["hpd_low"], own["hpd_high"]).mean(),
                "calibrated": is_calibrated(ranks, FALSE_ALARMS / grouped.ngroups) if from_prior else None,
                "converged": own["converged"].all(),
            },
            dtype=object,
        )

    return grouped.apply(measures).infer_objects().astype({"calibrated": "boolean"}).reset_index()
