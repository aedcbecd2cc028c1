"""The likelihood on lanes against the plain scalar one."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import plain
from benchmarks.measuring import (
    DEFAULT_TCM,
    PUBLISHED_SWITCHING,
    PUBLISHED_TCM,
    SWITCHING,
    arrays_of,
    cartsfit,
    compile_for,
    fastest,
    project,
    study_of,
    table,
)
from cartsfit.fitting.study import Study

CHAINS = 96
HEBBIAN = PUBLISHED_TCM | {
    "model": str(Path(__file__).parents[1] / "configs/own_models/hebbian.py"),
    "parameters": {},
}


class Nanoseconds(NamedTuple):
    """For a trial of one chain."""

    exact: float
    rough: float
    plain: float | None


def nanoseconds(study: Study, scalar=None) -> Nanoseconds:
    people = [study.encode(person) for person in study.people]
    typical = np.array([parameter.typical for parameter in study.parameters])
    values = typical[:, None] * np.random.default_rng(0).lognormal(
        0, 0.15, (len(people), len(typical), CHAINS)
    )
    values[:, study.names.index("t0")] *= 0.3  # under every RT, so that no trial is skipped
    arguments = np.arange(len(people)), values, np.ones((len(people), CHAINS), bool)
    exact, rough = (
        partial(bind(people), *arguments) for bind in (study.model.likelihood, study.model.rough_likelihood)
    )
    each = 1e9 / (CHAINS * sum(len(person.rows) for person in study.people))

    plain_arrays = [arrays_of(study, person) for person in study.people]

    def one_by_one() -> list[list[float]]:
        return [
            [scalar(chain, *arrays) for chain in own.T.copy()]
            for arrays, own in zip(plain_arrays, values, strict=True)
        ]

    # A total can lie near 0, while its error grows with the trials.
    np.testing.assert_allclose(rough(), exact(), rtol=1e-4, atol=1e-5 * len(study.people[0].rows))
    if scalar:
        np.testing.assert_allclose(one_by_one(), exact(), rtol=1e-7)
    return Nanoseconds(
        fastest(exact, 30) * each, fastest(rough, 30) * each, scalar and fastest(one_by_one, 5) * each
    )


def likelihood() -> str:
    cases = [
        ("TCM, published form, 4 blocks of 48", project(PUBLISHED_TCM, {"all": 10}, 4), plain.tcm),
        (
            "Task switching, published form, 60 games",
            project(PUBLISHED_SWITCHING, {"all": 2}, 60),
            plain.task_switching,
        ),
    ]
    rows = []
    for name, spec, scalar in cases:
        *lanes, slow = nanoseconds(study_of(spec), scalar)
        rows.append([name, f"{slow:.0f}", *(f"{fast:.1f} ({slow / fast:.1f}×)" for fast in lanes)])
    return table(["ns per trial and chain", "Plain", "Exact lanes", "Rough lanes"], rows)


def classic() -> str:
    compile_for(PUBLISHED_TCM)
    spec = project(PUBLISHED_TCM, {"all": 80}, 4, moves="classic", max_iterations=2500)
    fit = cartsfit("fit", spec, "--allow-unconverged", "--jobs", 1).cpu
    each = nanoseconds(study_of(project(PUBLISHED_TCM, {"all": 10}, 4)), plain.tcm).plain
    slow = each * 1e-9 * 80 * 192 * CHAINS * 2500
    row = ["80 people, 96 × 2,500", f"{fit:.0f}", f"{slow:.0f}", f"{slow / fit:.1f}×"]
    return table(["CPU seconds", "Whole classic TCM fit", "Plain likelihood alone", "Ratio"], [row])


def options() -> str:
    tcm, switching = project(DEFAULT_TCM, {"all": 10}, 4), project(SWITCHING, {"all": 2}, 60)
    two = project(SWITCHING | {"options": {"responses": 2}}, {"all": 2}, 60)
    no_guesses = project(SWITCHING | {"options": {"contaminant": 0}}, {"all": 2}, 60)
    cases = {
        "TCM, defaults, with timeouts": (tcm, ()),
        "TCM, no deadline": (tcm, ("options.deadline=none",)),
        "TCM, one block of 576 trials and 288 items": (
            project(DEFAULT_TCM, {"all": 3}, 12),
            ("data.columns={block: null, trial: null}",),
        ),
        "Hebbian TCM (own model), published form": (project(HEBBIAN, {"all": 10}, 4), ()),
        "Switching, `previous_run`": (switching, ("options.activation=previous_run",)),
        "Switching, no contaminant": (no_guesses, ()),
        "Switching, two responses": (two, ()),
        "Switching, 1,000 games": (project(SWITCHING, {"all": 1}, 1000), ()),
    }
    costs = {name: nanoseconds(study_of(spec, *sets)) for name, (spec, sets) in cases.items()}
    rows = [[name, f"{cost.exact:.1f}", f"{cost.rough:.1f}"] for name, cost in costs.items()]
    return table(["ns per trial and chain", "Exact lanes", "Rough lanes"], rows)
