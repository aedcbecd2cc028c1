"""Fitting the units that an output folder lacks."""

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import asdict
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from cartsfit.errors import RunError
from cartsfit.execution.cores import usable_cores
from cartsfit.execution.progress import Progress
from cartsfit.execution.workers import Channel, Failure, InterruptedRunError, run_tasks
from cartsfit.fitting.run import UnitResult, UnitRun
from cartsfit.fitting.study import Study
from cartsfit.fitting.units import Shard, Unit, costliest_first, count_units, name_units
from cartsfit.sampler.threads import Threads
from cartsfit.store.claims import Claim, claim_folder
from cartsfit.store.clearing import clear
from cartsfit.store.folder import Checkpoint
from cartsfit.store.identity import digest
from cartsfit.store.limits import check_storable
from cartsfit.store.provenance import without_folders
from cartsfit.store.results import Store

CHECKPOINT_SECONDS = 60.0


class Summaries(NamedTuple):
    """What is made of the draws while the run still holds the folder."""

    of_unit: Callable[[Study, UnitResult], pa.Table]
    write_all: Callable[[Store, int | None], None]


def fit_study(
    study: Study,
    summaries: Summaries,
    jobs: int | None = None,
    shard: Shard | None = None,
    force: bool = False,
    say: Callable[[str], None] = lambda text: None,
) -> Store:
    """Fit what is missing and write the tables; with `shard`, only fit that share of the units."""
    store = Store(study)
    check_storable(study, store.units)
    units, name, plan = store.units, "fit", None
    if shard is not None:
        units, name = shard.select(units), f"shard-{shard.index}-of-{shard.count}"
        plan = digest([shard.count, [(asdict(stamp), unit.cost) for unit, stamp in store.stamps.items()]])
    try:
        with claim_folder(store.files, name, plan) as claim:
            clear(store, units, force, say)
            if missing := [unit for unit in units if unit not in store.records]:
                jobs = jobs or usable_cores()
                done = f" ({len(units) - len(missing):,} fitted already)" * (len(missing) < len(units))
                say(f"Fitting {count_units(len(missing))} on {jobs} core{'s' * (jobs > 1)}{done}")
                _fit_units(store, summaries, costliest_first(missing), jobs, claim, say)
                store.refresh()
            else:
                say(f"Nothing to fit: {count_units(len(units))} fitted already")
            if shard is None:
                summaries.write_all(store, jobs)
    except (InterruptedRunError, OSError) as error:
        reason = error if isinstance(error, RunError) else f"cannot go on in {store.folder}: {error}"
        raise RunError(
            f"{reason}\nFinished units and checkpoints are kept; `fit` goes on from them."
        ) from error
    return store


def _fit_units(
    store: Store, summaries: Summaries, units: list[Unit], jobs: int, claim: Claim, say: Callable[[str], None]
) -> None:
    store.files.remove(store.files.unit_file(unit, "failure") for unit in units)
    progress = Progress({unit: store.saved_share(unit) for unit in units}, say)

    def watch(running: dict[int, float]) -> None:
        progress.show({units[index]: share for index, share in running.items()})
        claim.report({units[index].label: share for index, share in running.items()})

    failed, work = [], partial(_fit_unit, store, summaries)
    with closing(progress), closing(run_tasks(work, units, jobs, watch)) as outcomes:
        for unit, outcome in outcomes:
            if isinstance(outcome, Failure):
                failed.append(unit)
                texts = (without_folders(store.study, text) for text in (outcome.message, outcome.details))
                store.files.write_failure(unit, *texts)
                progress.note(f"{unit.label!r} failed: {outcome.message}")
            if outcome is not False:
                progress.end(unit)
    if failed:
        raise RunError(f"{count_units(len(failed))} failed: {name_units(failed)}. `fit` tries them again")


def _fit_unit(store: Store, summaries: Summaries, unit: Unit, channel: Channel) -> bool:
    """In a worker: run one unit from its checkpoint, and say whether it got to the end."""
    study, stamp = store.study.subset(unit.people), store.stamps[unit]
    saved_at = began = time.monotonic()
    saved = store.files.read_checkpoint(unit, with_state=True)
    if saved is not None and saved.stamp.leads_to(stamp):
        run = UnitRun(study, saved.state)
        began -= saved.seconds
    else:
        run = UnitRun(study)
    del saved

    def save() -> float:
        seconds = time.monotonic() - began
        store.files.write_checkpoint(unit, Checkpoint(stamp, seconds, float(run.progress), run.checkpoint()))
        return time.monotonic()

    while not run.finished:
        if channel.stop:
            save()
            return False
        if time.monotonic() >= saved_at + CHECKPOINT_SECONDS:
            saved_at = save()
        run.advance(channel.threads)
        channel.saves, channel.progress = True, run.progress
    # The last checkpoint stays, so that raising `iterations` goes on from it.
    save()
    with Threads(channel.threads):
        result = run.result()
        summary = summaries.of_unit(study, result)
    store.save_result(unit, result, summary, time.monotonic() - began)
    return True
