"""Writing the tables and the manifest from stored results."""

from functools import partial
from typing import Any

from cartsfit.analyses.screening import people_table
from cartsfit.analyses.summaries import write_tables
from cartsfit.analyses.unit_rows import unit_summary
from cartsfit.errors import RunError
from cartsfit.execution.runner import Summaries
from cartsfit.execution.workers import Channel, Failure, run_tasks
from cartsfit.fitting.units import Unit, costliest_first
from cartsfit.store.claims import claim_folder
from cartsfit.store.clearing import remove_unfinished
from cartsfit.store.guard import require_all
from cartsfit.store.names import MAIN_TABLES, MANIFEST, PARTIAL_SUMMARY, TABLES
from cartsfit.store.parquet import DamagedFileError
from cartsfit.store.results import Store


def write_outputs(store: Store, jobs: int | None) -> None:
    """Write the tables and, last, the manifest. A failure leaves none of them for Make to trust."""
    files, manifest = store.files, store.manifest()
    try:
        store.unit_summaries()
    except DamagedFileError:
        _summarize_units(store, jobs)
    files.remove(files.find(*TABLES))
    try:
        files.write_table("people.parquet", people_table(store.study))
        write_tables(store.study, store, jobs)
        files.write_sealed(MANIFEST, manifest)
    except BaseException:
        files.remove(files.find(*TABLES))
        raise


SUMMARIES = Summaries(unit_summary, write_outputs)


def current_manifest(store: Store) -> dict[str, Any]:
    """It is written last, so it vouches for the tables."""
    manifest = store.files.read_manifest()
    if manifest["digest"] != store.digest:
        raise RunError(f"the tables in {store.folder} are out of date. Run `cartsfit summarize`")
    return manifest


def summarize(store: Store, jobs: int | None = None) -> Store:
    """Rebuild every table from the stored draws."""
    _require_all_or_summarize_some(store)
    store.files.require_free(*MAIN_TABLES)
    with claim_folder(store.files, "summarize"):
        store.refresh()
        require_all(store)
        remove_unfinished(store)
        _summarize_units(store, jobs)
        write_outputs(store, jobs)
    return store


def _summarize_units(store: Store, jobs: int | None) -> None:
    for unit, outcome in run_tasks(partial(_summarize_unit, store), costliest_first(store.units), jobs):
        if isinstance(outcome, Failure):
            raise RunError(f"could not summarise {unit.label!r}: {outcome.message}")


def _summarize_unit(store: Store, unit: Unit, channel: Channel) -> None:
    store.save_unit_summary(unit, unit_summary(store.study.subset(unit.people), store.result(unit)))


def _require_all_or_summarize_some(store: Store) -> None:
    try:
        require_all(store)
    except RunError as error:
        if not store.records or store.damaged:
            raise
        # Under a name of its own, so that nobody takes it for the whole study.
        store.files.write_table(PARTIAL_SUMMARY, store.unit_summaries())
        path = store.folder / PARTIAL_SUMMARY
        raise RunError(f"{error}\nThe finished units are summarised in {path}") from None
