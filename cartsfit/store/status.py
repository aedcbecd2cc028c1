"""Where each unit of a study stands."""

from cartsfit.fitting.units import Unit
from cartsfit.store.claims import running_units
from cartsfit.store.results import Store

# Those that need attention come first.
STATES = ("failed", "damaged", "unconverged", "running", "interrupted", "stale", "pending", "done")


def states_of(store: Store) -> dict[Unit, tuple[str, str]]:
    """Each unit's state, and a detail."""
    running = running_units(store.files)
    return {unit: _state(store, unit, running.get(unit.label)) for unit in store.units}


def _state(store: Store, unit: Unit, progress: float | None) -> tuple[str, str]:
    asked = store.stamps[unit]
    if unit in store.records:
        record = store.records[unit]
        if not record.converged:
            return "unconverged", record.verdict["problems"][0]
        return "done", f"{record.iterations:,} iterations in {record.seconds:.1f} s"
    saved = store.saved_share(unit)
    if progress is not None:
        return "running", f"{progress or saved:.0%}"
    if unit in store.damaged:
        return "damaged", store.files.name_of(store.damaged[unit])
    if failure := store.files.read_failure(unit):
        return "failed", failure
    if saved:
        return "interrupted", f"saved at {saved:.0%}"
    earlier = store.files.read_record(unit) or store.files.read_checkpoint(unit)
    if earlier is not None and earlier.stamp != asked:
        return "stale", "; ".join(earlier.stamp.differences(asked))
    return "pending", ""
