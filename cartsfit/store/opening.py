"""Opening a results folder under the settings stored with it, so that new defaults change no old result."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import pyarrow as pa

from cartsfit.errors import InputError
from cartsfit.fitting.study import Study, load_study
from cartsfit.spec.schema import SamplerSpec, Spec
from cartsfit.spec.validation import validate
from cartsfit.store import format_1
from cartsfit.store.folder import Folder
from cartsfit.store.guard import require_all
from cartsfit.store.identity import SECTIONS, differences, said_in, settings_of
from cartsfit.store.results import Store
from cartsfit.trials import Column


def open_results(spec: Spec, *, table: pa.Table | None = None, extra: Sequence[Column] = ()) -> Store:
    """The spec's results, which must be complete, undamaged, and of this spec and these data."""
    store = open_store(spec, table=table, extra=extra)
    require_all(store)
    return store


def open_store(spec: Spec, *, table: pa.Table | None = None, extra: Sequence[Column] = ()) -> Store:
    """Whatever the folder holds. If that is of another spec, the store is the one that `fit` would see."""
    load = partial(load_study, table=table, extra=extra)
    origin = Folder(spec.output).read_origin()
    if origin is None or origin["settings"]["model"] != spec.model.rpartition("/")[2]:
        return _verified(Store(load(spec)))

    is_old = origin["format_version"] == 1
    stored = format_1.migrated(origin["settings"], spec) if is_old else origin["settings"]
    lengths = origin.get("lengths", format_1.LENGTHS)
    # To take a key out of the spec is to ask for its default.
    unsaid = _without(
        {**stored, "sampler": stored["sampler"] | lengths}, origin.get("said", []) + said_in(spec)
    )
    try:
        study = _load_under(partial(load, format_1=is_old), spec, unsaid, stored["parameters"])
    except InputError:
        study = load(spec, format_1=is_old)  # which says what is wrong in the user's own terms
    if lines := _disagreements(stored, study):
        store = Store(study)
        store.spec_differences = lines
        return _verified(store)
    return _verified((format_1.Format1Store if is_old else Store)(study, origin["settings"]))


def _verified(store: Store) -> Store:
    store.verify(store.units)
    return store


def _without(settings: dict[str, Any], keys: list[str]) -> dict[str, Any]:
    kept = {key: value for key, value in settings.items() if key not in keys}
    for section in SECTIONS:
        kept[section] = {key: value for key, value in kept[section].items() if f"{section}.{key}" not in keys}
    return kept


def _load_under(
    load: Callable[[Spec], Study], spec: Spec, unsaid: dict[str, Any], parameters: dict[str, Any]
) -> Study:
    """The study, with `unsaid` in place of today's defaults."""
    plain = {key: value for key, value in unsaid.items() if key not in ("model", "rt_min", *SECTIONS)}
    spec = spec.model_copy(
        update={
            **_validated(spec, plain),
            "data": spec.data.model_copy(update={"rt_min": unsaid.get("rt_min", spec.data.rt_min)}),
            "options": unsaid["options"] | spec.options,
            "sampler": validate(
                SamplerSpec, unsaid["sampler"] | spec.sampler.model_dump(exclude_unset=True), ""
            ),
        }
    )
    study = load(spec)
    # Written out, a default prior can mean something else, so only those that have changed are.
    changed = {}
    for name, now in settings_of(study)["parameters"].items():
        if parameters.get(name, now) != now and (name in unsaid["parameters"] or name in spec.parameters):
            said = spec.parameters[name].model_dump(exclude_unset=True) if name in spec.parameters else {}
            changed[name] = parameters[name] | said
    if changed:
        with suppress(InputError):  # the spec contradicts them, which the caller reports
            priors = spec.parameters | _validated(spec, {"parameters": changed})["parameters"]
            return load(spec.model_copy(update={"parameters": priors}))
    return study


def _validated(spec: Spec, keys: dict[str, Any]) -> dict[str, Any]:
    whole = validate(Spec, {"path": spec.path, "model": spec.model, "data": spec.data, **keys}, "")
    return {key: getattr(whole, key) for key in keys}


def _disagreements(stored: dict[str, Any], study: Study) -> list[str]:
    """A key that is younger than the results counts only if the spec sets it."""
    now = settings_of(study)
    younger = {key for key in now if key not in stored}
    younger |= {
        f"{part}.{key}" for part in ("options", "sampler") for key in now[part] if key not in stored[part]
    }
    return list(differences(stored, _without(now, list(younger - set(said_in(study.spec))))))
