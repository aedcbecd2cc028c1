"""Clearing an output folder of what no longer belongs there, before a fit adds to it.

A shard never removes a file of another shard's units, so clearing is safe without locks.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cartsfit.errors import InputError
from cartsfit.files import TEMPORARY
from cartsfit.fitting.units import Unit, count_units, name_units
from cartsfit.store import guard
from cartsfit.store.folder import FORMAT_VERSION
from cartsfit.store.identity import LENGTHS, Stamp, said_in
from cartsfit.store.names import (
    ANALYSES,
    MAIN_TABLES,
    ORIGIN,
    PRIOR_PREDICTIONS,
    RECOVERY,
    TABLES,
    UNIT_FILES,
)
from cartsfit.store.provenance import data_settings_of, package_versions
from cartsfit.store.results import Store


@dataclass
class Clearance:
    """What a fit would remove, and the reasons for which that takes --force."""

    files: set[Path] = field(default_factory=set)
    objections: list[str] = field(default_factory=list)


def survey(store: Store) -> Clearance:
    files = store.files
    clearance = Clearance(set(files.find(*UNIT_FILES)))
    for unit in store.units:
        _survey_unit(store, unit, clearance)
    store.forget("origin")  # a sister shard writes it before any of the files just found
    origin, lost = store.origin, sorted(path for path in clearance.files if path.suffix != ".failure")
    if not origin:
        if unknown := lost or ([] if store.records else files.find(*TABLES, *ANALYSES)):
            clearance.objections.append(f"nothing there says which spec wrote {unknown[0].name}")
    elif lost:
        if origin["format_version"] < FORMAT_VERSION:
            release = origin["packages"]["cartsfit"]
            clearance.objections.append(
                f"fitted by cartsfit {release}, whose results open but cannot be added to"
            )
        else:
            clearance.objections += store.spec_differences
        clearance.objections += guard.data_differences(store)
    if departed := guard.departed(store):
        clearance.objections.append(f"no longer in the data: {departed}")
    clearance.objections = list(dict.fromkeys(clearance.objections))
    return clearance


def _survey_unit(store: Store, unit: Unit, clearance: Clearance) -> None:
    files, asked = store.files, store.stamps[unit]
    done = store.is_current(unit)

    def stays(stamp: Stamp) -> bool:
        if done or stamp.leads_to(asked):
            return True
        # Changed data are refitted unasked. Shorter runs and other code would lose a sound result.
        if stamp.inputs == asked.inputs:
            clearance.objections += stamp.differences(asked)
        return False

    record = store.records.get(unit) or files.read_record(unit)
    if record and stays(record.stamp) and unit not in store.damaged:
        clearance.files -= {files.root / name for name in record.sizes}
        clearance.files -= {files.unit_file(unit, "json"), files.unit_file(unit, "summary")}
    if done or ((checkpoint := files.read_checkpoint(unit)) and stays(checkpoint.stamp)):
        clearance.files.discard(files.unit_file(unit, "checkpoint"))
    clearance.files.discard(files.unit_file(unit, "failure"))


def require_consent(store: Store, force: bool) -> Clearance:
    files = store.files
    files.require_free(ORIGIN, *MAIN_TABLES, *(path for unit in store.units for path in store.paths[unit]))
    clearance = survey(store)
    if clearance.objections and not force:
        listed = "".join(f"\n  {line}" for line in clearance.objections)
        raise InputError(
            f"{store.folder} holds results of another spec or version:{listed}\n"
            "Choose another 'output' to keep them, or pass --force to replace them."
        )
    return clearance


def clear(store: Store, units: Sequence[Unit], force: bool, say: Callable[[str], None]) -> None:
    """Leave only what this spec can use, of `units` and of units that are gone, and say what goes."""
    store.refresh()
    store.verify(units)
    files, stale = store.files, require_consent(store, force).files
    stale -= {path for unit in set(store.units) - set(units) for path in store.paths[unit]}
    departed = guard.departed(store)
    _announce(store, units, stale, departed, say)
    if stale or store.missing:
        analyses = files.find(*ANALYSES)
        if departed:  # these name people too, but for a recovery with a design of its own
            analyses += files.find(PRIOR_PREDICTIONS)
            analyses += [] if store.study.spec.simulate.groups else files.find(RECOVERY)
        if names := dict.fromkeys(path.relative_to(files.root).parts[0] for path in analyses):
            say(f"Removing what was made from the old results: {', '.join(names)}")
        files.remove([*files.find(*TABLES), *analyses])
    # Records go first: whatever a kill leaves behind must not look finished.
    files.remove(sorted(stale, key=lambda path: path.suffix != ".json"))
    if len(units) == len(store.units):  # then no sister shard has anything to write
        remove_unfinished(store, everywhere=bool(stale))
    store.refresh()
    _write_origin(store)


def _announce(
    store: Store, units: Sequence[Unit], stale: set[Path], departed: str, say: Callable[[str], None]
) -> None:
    for path in store.damaged.values():
        say(f"{path} is missing or damaged, and is made again")
    if departed:
        say(f"Removing the results of those no longer in the data: {departed}")
    sound = (unit for unit in units if unit not in store.damaged)
    if replaced := [unit for unit in sound if stale.intersection(store.paths[unit])]:
        say(f"Removing the old results of {count_units(len(replaced))}: {name_units(replaced)}")


def remove_unfinished(store: Store, everywhere: bool = False) -> None:
    """What a killed run was writing. No other fit may be in the folder, nor with `everywhere` any command."""
    for place in ("draws/*/", "state/*/", *("", "derived/", "figures/") * everywhere):
        for path in store.files.root.glob(place + TEMPORARY):
            path.unlink(missing_ok=True)


def _write_origin(store: Store) -> None:
    spec = store.study.spec
    origin = {
        "format_version": FORMAT_VERSION,
        "settings": store.settings,
        "lengths": spec.sampler.model_dump(include=set(LENGTHS)),
        "said": said_in(spec),
        "data": data_settings_of(spec),
        "packages": store.origin["packages"] if store.origin and not store.missing else package_versions(),
    }
    if origin != store.origin:
        store.files.write_sealed(ORIGIN, origin)
        store.refresh()
