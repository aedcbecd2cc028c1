"""Simulating a study, and fitting simulated ones to see what comes back."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from cartsfit.analyses import plan, recovery, simulation
from cartsfit.analyses.given import GivenValues
from cartsfit.analyses.power import power_summary
from cartsfit.api.analyses import data_files
from cartsfit.spec.schema import Spec
from cartsfit.store.folder import Folder
from cartsfit.store.identity import recovery_digest
from cartsfit.trials.exporting import check_destination, export_table

_RECOVERY_PEOPLE = 30
_RECOVERY_FILES = [f"recovery{name}.parquet" for name in ("_cases", "_power_cases", "_power", "")]


def simulate_trials(
    spec: Spec, params: Path | None, design: str | None, say: Callable[[str], None]
) -> tuple[pa.Table, pa.Table]:
    """The trials and their true values."""
    given = GivenValues(params) if params else None
    spec = given.suited(spec, say) if given else spec
    rng = np.random.default_rng(spec.sampler.seed)
    design = design or ("own" if data_files(spec) and not spec.simulate.groups else "built-in")
    if design == "own":
        study = plan.own_design(spec, rng)
        for note in study.trials.notes:
            say(f"Note: {note}")
    else:
        people = given.people(plan.covariates_of(spec.simulate)) if given else None
        study = plan.built_in_design(spec, rng, people)
    if given:
        simulated = simulation.simulate_outcomes(study, given.values(study, say), rng)
    else:
        simulated = simulation.simulate_people(study, rng)
    trials = simulated.trials()
    whose = "the data's own" if design == "own" else "the built-in"
    say(f"Simulated {len(trials):,} trials on {whose} design")
    return trials, simulated.truth()


def write_simulation(
    spec: Spec, output: Path, params: Path | None, design: str | None, force: bool, say: Callable[[str], None]
) -> Path:
    """Write the trials, and give the file beside them that holds the true values."""
    truth_file = output.with_name(f"{output.stem}_truth{output.suffix}")
    check_destination(output, [params] if params else [])
    for path in (output, truth_file):
        check_destination(path, [] if force else data_files(spec), ", or use --force")
    trials, truth = simulate_trials(spec, params, design, say)
    if not (params and truth_file.exists() and truth_file.samefile(params)):
        export_table(truth, truth_file)
    export_table(trials, output)
    return truth_file


def write_recovery(
    spec: Spec, replicates: int | None, from_prior: bool, jobs: int | None, say: Callable[[str], None]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Simulate and fit the study many times, and give the summaries of recovery and of power."""
    study = recovery.design_of(spec)
    replicates = replicates or math.ceil(_RECOVERY_PEOPLE / len(study.people))
    for reason in recovery.not_generative(study) if from_prior else ():
        say(f"Note: {reason}, so the ranks need not be uniform")
    files = Folder(spec.output)
    files.require_free(*_RECOVERY_FILES)
    spec.output.mkdir(parents=True, exist_ok=True)  # an unwritable folder should fail before the work
    say(f"Replicates: {replicates:,}; people in each: {len(study.people):,}")
    cases, statements = recovery.recover(study, replicates, from_prior, jobs)
    summary, power = recovery.recovery_summary(cases, from_prior), power_summary(statements)
    stamp = recovery_digest(study)
    for name, table in zip(_RECOVERY_FILES, (cases, statements, power, summary), strict=True):
        files.write_table(name, table, stamp)
    if unconverged := np.mean(~cases["converged"]):
        say(f"{unconverged:.1%} of the cases are from unconverged fits; they count")
    return summary, power
