"""Clearing an output folder of what no longer belongs there, before a fit adds to it."""

import platform
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

from cartsfit.errors import InputError
from cartsfit.files import TEMPORARY
from cartsfit.fitting.units import Unit
from cartsfit.store.folder import FORMAT_VERSION
from cartsfit.store.identity import Stamp, data_settings_of, differences, settings_of
from cartsfit.store.names import ANALYSES, MAIN_TABLES, ORIGIN, TABLES, UNIT_FILES
from cartsfit.store.results import Store

_PACKAGES = ("cartsfit", "numba", "llvmlite", "numpy", "scipy", "pyarrow")


@dataclass
class Clearance:
    """What a fit would remove, and the reasons for which that takes --force."""

    files: set[Path] = field(default_factory=set)
    objections: list[str] = field(default_factory=list)


def survey(store: Store) -> Clearance:
    origin = store.files.read_origin()
    present = set(store.files.find(*UNIT_FILES))
    if lines := store.spec_differences():
        return Clearance(present, lines if _holds_work(present) else [])

    # A unit that left the data keeps its checkpoint, which restores it at once if it comes back.
    clearance = Clearance({path for path in present if path.suffix != ".checkpoint"})
    for unit in store.units:
        _survey_unit(store, unit, clearance)
    if origin is None:
        if unknown := sorted(clearance.files) or (
            [] if store.records else store.files.find(*TABLES, *ANALYSES)
        ):
            clearance.objections.append(f"nothing there says which spec wrote {unknown[0].name}")
    elif _holds_work(clearance.files):
        clearance.objections += differences(origin["data"], data_settings_of(store.study), "data")
    clearance.objections = list(dict.fromkeys(clearance.objections))
    return clearance


def _holds_work(files: set[Path]) -> bool:
    return any(path.suffix != ".failure" for path in files)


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
    if record and stays(record.stamp):
        clearance.files -= {files.root / name for name in record.sizes}
        clearance.files -= {files.unit_file(unit, "json"), files.unit_file(unit, "summary")}
    if not done and (checkpoint := files.read_checkpoint(unit)) and not stays(checkpoint.stamp):
        clearance.files.add(files.unit_file(unit, "checkpoint"))
    clearance.files.discard(files.unit_file(unit, "failure"))


def require_consent(store: Store, force: bool) -> Clearance:
    files = store.files
    files.require_free(ORIGIN, *MAIN_TABLES, *(path for unit in store.units for path in files.files_of(unit)))
    clearance = survey(store)
    if clearance.objections and not force:
        listed = "".join(f"\n  {line}" for line in clearance.objections)
        raise InputError(
            f"{store.folder} holds results of another spec or version:{listed}\n"
            "Choose another 'output' to keep them, or pass --force to replace them."
        )
    return clearance


def clear(store: Store, force: bool) -> None:
    """Leave only results and checkpoints that this spec can use. No other run may be in the folder."""
    store.refresh()
    files, clearance = store.files, require_consent(store, force)
    if clearance.files or store.missing:
        files.remove(files.find(*TABLES, *ANALYSES))
    # Records go first: whatever a kill leaves behind must not look finished.
    files.remove(sorted(clearance.files, key=lambda path: path.suffix != ".json"))
    for path in [*files.root.glob(f"draws/*/{TEMPORARY}"), *files.root.glob(f"state/units/{TEMPORARY}")]:
        path.unlink(missing_ok=True)
    store.refresh()
    before = files.read_origin()
    origin = {
        "format_version": FORMAT_VERSION,
        "settings": settings_of(store.study),
        "data": data_settings_of(store.study),
        "packages": _versions() if store.missing or before is None else before["packages"],
    }
    if origin != before:
        files.write_json(ORIGIN, origin)


def _versions() -> dict[str, str]:
    versions = {name: import_module(name).__version__ for name in _PACKAGES}
    return {**versions, "python": platform.python_version()}
