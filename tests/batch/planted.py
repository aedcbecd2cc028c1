"""Stored results whose draws a test chooses, so that what is read off them has a known answer."""

import json
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import polars as pl
import pyarrow as pa
from click.testing import CliRunner

from cartsfit.analyses.outputs import write_outputs
from cartsfit.analyses.simulation import simulate_outcomes, simulate_study
from cartsfit.analyses.unit_rows import unit_summary
from cartsfit.cli.main import main
from cartsfit.fitting.study import load_study
from cartsfit.posterior.verdict import Verdict
from cartsfit.spec.loading import load_spec
from cartsfit.store.clearing import clear
from cartsfit.store.results import Store
from cartsfit.trials.exporting import export_table, table_of

SHAPE = (20, 50)


def write_spec(folder, name="config", **keys):
    path = folder / f"{name}.yaml"
    path.write_text(json.dumps({**keys, "data": {"path": "trials.parquet", **keys.get("data", {})}}))
    return load_spec(path)


def simulate(spec, seed=1, conditions=()):
    """Write the spec's trials, and return each participant's true values by name."""
    rng = np.random.default_rng(seed)
    simulated = simulate_study(spec, rng)
    tables = []
    for condition in conditions or [None]:
        people = simulate_outcomes(simulated.study, simulated.values, rng).study.people
        tables.append(table_of([replace(person, condition=condition) for person in people]))
    export_table(pa.concat_tables(tables), spec.data.path)
    return {row["participant"]: row for row in simulated.truth().to_pylist()}


def plant(spec, linked_draws, unconverged=()):
    """Store `linked_draws(study, person, name, noise)` as the posterior, and write the tables."""
    study, rng = load_study(spec), np.random.default_rng(2)
    store = Store(study)
    clear(store, store.units, False, print)
    for unit in store.units:
        own, linked = [], []
        for person in unit.people:
            linked.append(
                {p.name: linked_draws(study, person, p.name, rng.normal(size=SHAPE)) for p in study.free}
            )
            draws = {name: study.natural(person, name, values) for name, values in linked[-1].items()}
            values = np.column_stack(
                [np.resize(draws.get(p.name, p.fixed), np.prod(SHAPE)) for p in study.parameters]
            )
            totals = np.nansum(study.trace(person, values)["log_likelihood"], 1)
            more = {**study.ratios(person, values), "log_likelihood": totals}
            own.append(draws | {name: values.reshape(SHAPE) for name, values in more.items()})
        group = {}
        for name in [p.name for p in study.free if p.pooled]:
            group[f"{name}_sigma"] = sigma = 0.5 * np.exp(0.1 * rng.normal(size=SHAPE))
            group[f"{name}_mu"] = rng.normal(
                np.mean([one[name] for one in linked], 0), sigma / np.sqrt(len(own))
            )
        converged = unit.name not in unconverged
        result = SimpleNamespace(
            draws={name: np.stack([one[name] for one in own]) for name in own[0]},
            group_draws=group,
            populations=np.arange(SHAPE[0]) % 4,
            verdict=Verdict(converged, 1000.0, True, ()),
            iterations=spec.sampler.iterations if converged else spec.sampler.max_iterations,
            evaluations=0,
            nan_proposals=0,
        )
        store.save_result(unit, result, unit_summary(study.subset(unit.people), result), 0.0)
    store.refresh()
    write_outputs(store, 1)
    return store


def near(truth, sd):
    return lambda study, person, name, noise: (
        study.linked(person, name, np.array(truth[person.participant][name])) + sd * noise
    )


def read(store, name, **equal):
    return pl.read_parquet(store.folder / f"{name}.parquet").filter(True, **equal)


def run(*arguments, status=0):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result
