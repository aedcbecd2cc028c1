"""Whether a folder's results are those of the spec and the data at hand."""

from collections.abc import Sequence

from cartsfit.errors import InputError, RunError
from cartsfit.fitting.units import count_units, name_units
from cartsfit.spec.schema import DataSpec
from cartsfit.store.draws import participant_in
from cartsfit.store.identity import differences
from cartsfit.store.parquet import DamagedFileError
from cartsfit.store.provenance import data_settings_of
from cartsfit.store.results import Store

_SELECTION = ("keep_rows", "include", "exclude", "score_where")
_NAMES_SHOWN = 10


def data_differences(store: Store, keys: Sequence[str] | None = None) -> list[str]:
    """How the stored `data` block differs. Keys that the results are too old for had their defaults."""
    spec = store.study.spec
    asked, blank = data_settings_of(spec), DataSpec(path=spec.data.path).model_dump(mode="json")
    stored = blank | store.origin.get("data", asked)
    compared = keys or [key for key in asked if key != "accept"]
    return [line for key in compared for line in differences(stored[key], asked[key], f"data.{key}")]


def departed(store: Store) -> str:
    """Names those who have results or a run under way here, but are not in the data."""
    files, people = store.files, {one.participant for one in store.study.people}
    expected = {path for unit in store.units for path in store.paths[unit]}
    names = []
    for path in filter(files.owns, sorted(set(files.root.glob("draws/participants/*")) - expected)):
        try:
            name = participant_in(path)
            names.append(repr(name) + " in one condition" * (name in people))
        except DamagedFileError:
            names.append(path.name)
    if not store.spec_differences:  # under other pooling, units have other names
        runs = filter(files.owns, sorted(set(files.root.glob("state/units/*.checkpoint")) - expected))
        names += [path.name for path in runs if not path.with_suffix(".json").exists()]
    names = list(dict.fromkeys(names))
    more = len(names) - _NAMES_SHOWN
    return ", ".join(names[:_NAMES_SHOWN]) + f" and {more:,} more" * (more > 0)


def conflicts(store: Store) -> list[str]:
    """What shows that the folder holds results of another spec, or of people who have left the data."""
    names = departed(store)
    gone = [f"no longer in the data: {names}"] if names else []
    return [*store.spec_differences, *data_differences(store, _SELECTION), *gone]


def require_all(store: Store) -> None:
    """The guard of every command that reads results."""
    if lines := conflicts(store):
        listed = "".join(f"\n  {line}" for line in lines)
        raise InputError(f"{store.folder} holds results of another spec:{listed}\nRun `cartsfit fit`")
    if not (missing := store.missing):
        return
    if store.damaged:
        raise DamagedFileError(next(iter(store.damaged.values())))
    text = f"no results in {store.folder} for {len(missing):,} of {count_units(len(store.units))}"
    text += f": {name_units(missing)}"
    if record := store.files.read_record(missing[0]):
        text += f" ({missing[0].label!r}: {'; '.join(record.stamp.differences(store.stamps[missing[0]]))})"
    raise RunError(f"{text}. Run `cartsfit fit`")
