"""Pooled fits against release 0.2.0, and with covariates and correlations against without."""

from pathlib import Path

import numpy as np
import yaml

from benchmarks.measuring import (
    DEFAULT_TCM,
    PUBLISHED_TCM,
    SEEDS,
    SWITCHING,
    Run,
    agreeing,
    cartsfit,
    compile_for,
    folder_named,
    least_ess,
    project,
    scratch,
    side_by_side,
    table,
)
from cartsfit.spec.loading import load_spec
from cartsfit.store.opening import open_results

SHORT = {"iterations": 60, "burn_in": 30, "max_iterations": 60}


def release() -> str:
    """RELEASE names a checkout of 0.2.0, whose only priors are the published ones."""
    earlier = {"PYTHONPATH": str(folder_named("RELEASE")), "PYTHONSAFEPATH": "1"}
    sides = (
        (PUBLISHED_TCM, {}),
        ({key: PUBLISHED_TCM[key] for key in ("model", "options", "parameters")}, earlier),
    )
    for model, environment in sides:  # to compile
        cartsfit(
            "fit",
            _spec(model, project(PUBLISHED_TCM, {"all": 2}, 1), **SHORT),
            "--allow-unconverged",
            **environment,
        )
    rows = []
    for people in (48, 80):
        simulated, pairs = project(PUBLISHED_TCM, {"all": people}, 4), []
        for seed in SEEDS:
            specs = [
                (_spec(model, simulated, seed=seed, thin=5), environment) for model, environment in sides
            ]
            now, then = (cartsfit("fit", spec, "--jobs", 1, **environment).cpu for spec, environment in specs)
            ours, theirs = (_all_draws(spec) for spec, _ in specs)
            pairs.append((Run(now, least_ess(ours)), Run(then, least_ess(agreeing(theirs, ours)))))
        rows.append((people, pairs))
    return side_by_side("People", ("This code", "0.2.0"), rows)


def players() -> str:
    """One of the six groups of 1,000 players. Units are fitted apart, so their costs add up."""
    earlier = {"PYTHONPATH": str(folder_named("RELEASE")), "PYTHONSAFEPATH": "1"}
    sides = {"This code, pooled": (167, {}), "0.2.0, alone": (24, earlier)}
    rows = []
    for name, (people, environment) in sides.items():
        few = project(SWITCHING, {"all": 5}, 2)
        cartsfit("fit", _spec(SWITCHING, few, **SHORT), must_converge=False, **environment)  # to compile
        spec = _spec(SWITCHING, project(SWITCHING, {"all": people}, 60), stop_early=True)
        cost = cartsfit("fit", spec, must_converge=False, **environment)
        rows.append([name, people, cost, f"{cost.cpu / people:.1f}"])
    return table(["60 games each, `stop_early`", "Players", "`fit`", "CPU seconds a player"], rows)


def covariates() -> str:
    formulas = {name: {"formula": "age"} for name in ("alpha", "gamma", "nu")}
    models = {
        "Neither": DEFAULT_TCM,
        "`age` on three parameters, and `correlations: all`": DEFAULT_TCM
        | {"parameters": formulas, "correlations": "all"},
    }
    compile_for(DEFAULT_TCM)
    simulated = project(
        DEFAULT_TCM | {"simulate": {"covariates": {"age": "uniform(20, 80)"}}}, {"all": 48}, 4
    )
    seconds = {
        name: np.median(
            [
                cartsfit("fit", _spec(model, simulated, seed=seed, stop_early=True), "--jobs", 1).cpu
                for seed in SEEDS
            ]
        )
        for name, model in models.items()
    }
    rows = [[name, f"{each:.0f}", f"{each / seconds['Neither']:.2f}×"] for name, each in seconds.items()]
    return table(["Covariate and correlations", "CPU seconds to converge", "Ratio"], rows)


def _spec(model: dict, simulated: Path, **sampler: object) -> Path:
    spec, data = scratch() / "spec.yaml", {"path": str(simulated.with_name("trials.parquet"))}
    spec.write_text(yaml.safe_dump(model | {"data": data, "sampler": sampler}))
    return spec


def _all_draws(spec: Path) -> np.ndarray:
    store = open_results(load_spec(spec, []))
    names, group = [each.name for each in store.study.free], store.group_draws("all", None)
    people = (draws for person in store.study.people for draws in store.person_draws(person, names).values())
    return np.array([*(group[name] for name in sorted(group)), *people])
