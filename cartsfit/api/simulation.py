"""Simulating a study, and fitting simulated ones to see what comes back."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa

from cartsfit.analyses import recovery, simulation
from cartsfit.analyses.given import GivenValues
from cartsfit.api.analyses import data_files
from cartsfit.spec.schema import Spec
from cartsfit.store.folder import Folder
from cartsfit.store.identity import recovery_digest
from cartsfit.trials.exporting import check_destination, export_table, table_of

_RECOVERY_PEOPLE = 30


def simulate_trials(
    spec: Spec, params: Path | None, design: str | None, say: Callable[[str], None]
) -> tuple[pa.Table, pa.Table]:
    """The trials and their true values."""
    given = GivenValues(params) if params else None
    spec = given.suited(spec, say) if given else spec
    rng = np.random.default_rng(spec.sampler.seed)
    design = design or ("own" if data_files(spec) and not spec.simulate.groups else "built-in")
    if design == "own":
        study = simulation.own_design(spec)
        for note in study.trials.notes:
            say(f"Note: {note}")
    else:
        study = simulation.built_in_design(spec, rng, given.groups() if given else None)
    values = given.values(study, say) if given else simulation.draw_values(study, rng)
    simulated = simulation.simulate_outcomes(study, values, rng)
    trials = table_of(simulated.study.people)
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
) -> tuple[Path, pa.Table]:
    """Simulate and fit the study many times, and give the summary of that with its file."""
    study = recovery.design_of(spec)
    replicates = replicates or math.ceil(_RECOVERY_PEOPLE / len(study.people))
    for reason in recovery.not_generative(study) if from_prior else ():
        say(f"Note: {reason}, so the ranks need not be uniform")
    files = Folder(spec.output)
    files.require_free("recovery_cases.parquet", "recovery.parquet")
    spec.output.mkdir(parents=True, exist_ok=True)  # an unwritable folder should fail before the work
    say(f"Replicates: {replicates:,}; people in each: {len(study.people):,}")
    cases = recovery.recover(study, replicates, from_prior, jobs)
    summary, stamp = recovery.recovery_summary(cases, from_prior), recovery_digest(study)
    files.write_table("recovery_cases.parquet", cases, stamp)
    files.write_table("recovery.parquet", summary, stamp)
    converged = cases["converged"].to_pylist()
    if not all(converged):
        say(f"{1 - sum(converged) / len(converged):.1%} of the cases are from unconverged fits; they count")
    return spec.output / "recovery.parquet", summary
