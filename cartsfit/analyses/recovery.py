"""Simulating a study from known values, fitting it, and measuring what comes back."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from cartsfit.analyses.groups import rng_for
from cartsfit.analyses.simulation import (
    built_in_design,
    draw_values,
    own_design,
    population,
    simulate_outcomes,
)
from cartsfit.execution.ordered import in_order
from cartsfit.fitting.run import UnitRun
from cartsfit.fitting.units import Unit, units_of
from cartsfit.posterior.calibration import FALSE_ALARMS, is_calibrated, rank_of
from cartsfit.posterior.summaries import describe
from cartsfit.store.frames import column, frame, place, stack

if TYPE_CHECKING:
    from cartsfit.execution.workers import Channel
    from cartsfit.fitting.study import Study
    from cartsfit.spec.schema import Spec


def design_of(spec: Spec) -> Study:
    """The trials that every replicate has: the `simulate` block's, or else the data's."""
    return (
        built_in_design(spec, rng_for(spec.sampler.seed, "design"))
        if spec.simulate.groups
        else own_design(spec)
    )


def not_generative(study: Study) -> list[str]:
    """Settings under which even a right posterior gives uneven ranks."""
    unscored = study.rt_min > 0 and ("rt" in study.people[0].columns or "rt" in study.model.outcomes)
    return study.model.not_generative() + ([f"data.rt_min is {study.rt_min:g}, not 0"] if unscored else [])


def recover(study: Study, replicates: int, from_prior: bool, jobs: int | None) -> pa.Table:
    """One row for every true value in every replicate, converged or not."""
    tasks = [(replicate, unit) for replicate in range(replicates) for unit in units_of(study)]
    work = partial(_recover_unit, study, from_prior)
    return stack(in_order(work, tasks, jobs, lambda task: f"replicate {task[0]} of {task[1].label!r}"))


def _draw_truth(
    study: Study, from_prior: bool, rng: np.random.Generator
) -> tuple[np.ndarray, dict[str, float]]:
    """values[person, parameter], and the group's parameters."""
    if from_prior:
        values, group = study.draw_prior(study.people, 1, rng)
        return values[:, 0], {name: float(drawn[0]) for name, drawn in group.items()}
    truth: dict[str, float] = {}
    for parameter in study.parameters:
        if parameter.pooled:
            mu, sigma = population(study, study.people[0], parameter)
            truth |= {f"{parameter.name}_mu": mu, f"{parameter.name}_sigma": sigma}
    return draw_values(study, rng), truth


def _recover_unit(whole: Study, from_prior: bool, task: tuple[int, Unit], channel: Channel) -> pa.Table:
    replicate, unit = task
    rng = rng_for(whole.spec.sampler.seed, "recover", replicate, unit.label)
    sampler = whole.spec.sampler.model_copy(update={"seed": int(rng.integers(2**31))})
    study = replace(whole.subset(unit.people), spec=whole.spec.model_copy(update={"sampler": sampler}))
    values, group_truth = _draw_truth(study, from_prior, rng)
    run = UnitRun(simulate_outcomes(study, values, rng).study)
    while not run.finished:
        run.advance(channel.threads)
    result = run.result()

    def rows(
        participant: str | None, truth: dict[str, Any], draws: list[np.ndarray], independent: bool
    ) -> pa.Table:
        true, flat = np.array(list(truth.values()), float), np.reshape(draws, (len(truth), -1))
        found = describe(flat)
        columns = {
            "replicate": replicate,
            "level": "group" if participant is None else "participant",
            **place(unit.group, unit.condition),
            "participant": participant,
            "parameter": list(truth),
            "truth": true,
            **{name: found[name] for name in ("mean", "median", "hpd_low", "hpd_high")},
            "rank": rank_of(true, flat),
            "independent": independent,
            "converged": bool(result.verdict.converged),
        }
        return frame(columns)

    tables = []
    if group_truth:
        tables.append(rows(None, group_truth, [result.group_draws[name] for name in group_truth], True))
    for index, person in enumerate(study.people):
        truth = {each.name: values[index, study.names.index(each.name)] for each in study.free}
        ratios = study.ratios(person, values[index, None])
        truth |= {name: ratio[0] for name, ratio in ratios.items() if np.ptp(result.draws[name][index]) > 0}
        # People fitted together have related ranks, so the band can take only one of them.
        chosen = index == replicate % len(study.people)
        tables.append(rows(person.participant, truth, [result.draws[name][index] for name in truth], chosen))
    return stack(tables)


def recovery_summary(cases: pa.Table, from_prior: bool) -> pa.Table:
    """For each parameter, how its posterior medians, HPDs and ranks stand to the truth."""
    numbers = ("truth", "median", "hpd_low", "hpd_high", "rank", "independent", "converged")
    gathered = defaultdict(list)
    for batch in cases.to_batches(10_000):
        for row in batch.to_pylist():
            gathered[row["level"], row["parameter"]].append([row[name] for name in numbers])
    tables = []
    for (level, parameter), rows in gathered.items():
        truth, median, low, high, ranks, independent, converged = np.array(rows, float).T
        varies = len(truth) > 2 and np.ptp(truth) > 0 and np.ptp(median) > 0
        table = frame(
            {
                "level": level,
                "parameter": parameter,
                "cases": len(truth),
                "bias": np.mean(median - truth),
                "rmse": np.sqrt(np.mean((median - truth) ** 2)),
                "correlation": np.corrcoef(truth, median)[0, 1] if varies else np.nan,
                "coverage": np.mean((low <= truth) & (truth <= high)),
                "converged": converged.all(),
            }
        )
        calibrated = pa.nulls(1, pa.bool_())
        if from_prior:
            inside = is_calibrated(ranks[independent > 0].astype(int), FALSE_ALARMS / len(gathered))
            calibrated = column(np.array([inside]))
        tables.append(table.add_column(table.num_columns - 1, "calibrated", calibrated))
    return stack(tables)
