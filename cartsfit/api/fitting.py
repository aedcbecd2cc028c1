"""Fitting a study, here or on a cluster."""

from collections.abc import Callable, Sequence
from pathlib import Path

from cartsfit.analyses.outputs import SUMMARIES
from cartsfit.analyses.overview import notes_on
from cartsfit.analyses.screening import require_screened
from cartsfit.execution.resources import plan_array
from cartsfit.execution.runner import fit_study
from cartsfit.execution.slurm import write_scripts
from cartsfit.fitting.study import Study
from cartsfit.fitting.units import Shard, count_units
from cartsfit.store.clearing import require_consent
from cartsfit.store.limits import check_storable
from cartsfit.store.results import Store

Say = Callable[[str], None]


def fit_here(study: Study, jobs: int | None, shard: Shard | None, force: bool, say: Say) -> Store:
    for note in notes_on(study, require_screened(study)):
        say(f"Note: {note}")
    return fit_study(study, SUMMARIES, jobs, shard, force, say)


def write_job_array(
    study: Study, overrides: Sequence[str], force: bool, allow_unconverged: bool, say: Say
) -> Path:
    """Write SLURM scripts for what is not fitted yet, and give the one that submits the others."""
    require_screened(study)
    store = Store(study)
    check_storable(study, store.units)
    require_consent(store, force)
    missing = [unit for unit in store.units if not store.is_current(unit)]
    plan = plan_array(store, missing)
    script = write_scripts(study.spec, plan, overrides, force, allow_unconverged)
    if missing:
        say(
            f"{count_units(len(missing))} to fit, in {len(plan.indices):,} of {plan.shards:,} shards."
            f" Each task asks for time {plan.fit.time}, memory {plan.fit.memory} and cpus {plan.fit.cpus}."
        )
    else:
        say("Every unit is fitted already, so there is only the summarising job.")
    return script
