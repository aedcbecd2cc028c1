"""From a results folder back to the trials and the model behind it."""

from pathlib import Path
from typing import Any

from cartsfit.api.inputs import IN_MEMORY, SpecLike, as_spec
from cartsfit.errors import InputError, RunError
from cartsfit.spec.schema import Spec
from cartsfit.store.folder import Folder
from cartsfit.store.names import MANIFEST
from cartsfit.store.opening import open_results
from cartsfit.store.results import Store

Manifest = dict[str, Any]


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"{folder} holds no finished fit: `load` takes a results folder with a {MANIFEST},"
            " such as results/config"
        )
    return Folder(folder).read_manifest()


def open_with_trials(folder: Path, manifest: Manifest, spec: SpecLike | None, data: Any) -> Store:
    """Without `spec`, the settings are the manifest's."""
    settings = _stored_spec(folder, manifest, data) if spec is None else as_spec(spec, data)
    try:
        return open_results(settings.model_copy(update={"output": folder}))
    except RunError as error:
        raise InputError(
            f"these are not the trials and the spec that were fitted: {error}, or give the right ones,"
            f" as in {_call(folder, 'spec=..., data=...')}"
        ) from None


def _stored_spec(folder: Path, manifest: Manifest, data: Any) -> Spec:
    stored = manifest["spec"]
    if stored["model"].endswith(".py"):
        # Opening a folder must never run a file that happens to lie near it.
        raise InputError(
            f"this needs your model file {stored['model']}: open the fit as {_call(folder, 'spec=...')}"
        )
    said = (Folder(folder).read_origin() or {}).get("said", [])
    block = stored["data"] | {"rt_min": stored["rt_min"] if "rt_min" in said else None}
    if data is None and block["path"] == IN_MEMORY:
        raise InputError(
            f"this needs the trials, which were in memory: open the fit as {_call(folder, 'data=table')}"
        )
    # The manifest's paths start at the spec's folder, which it does not name.
    files = list(manifest["data_hashes"] if data is None else filter(None, [block["participants"]]))
    places = (*folder.parents, Path.cwd())
    home = next((place for place in places if all((place / file).exists() for file in files)), None)
    if home is None:
        raise InputError(
            f"this needs {' and '.join(files[:2])}, which is not where it was: open the fit as"
            f" {_call(folder, 'spec=...')} or {_call(folder, 'data=...')}"
        )
    block |= {key: home / block[key] for key in ("path", "participants") if block[key]}
    # What the spec left to the defaults, the store fills in as it was then.
    keys = {key: stored[key] for key in ("model", "sampler", *said) if key in stored and key != "rt_min"}
    for section in ("options", "parameters"):
        keys[section] = {key: value for key, value in stored[section].items() if f"{section}.{key}" in said}
    if "formula" in said:  # the manifest has it under each parameter
        keys["parameters"] |= {name: own for name, own in stored["parameters"].items() if "formula" in own}
    return as_spec(keys | {"data": block}, data).model_copy(update={"path": home / folder.name})


def _call(folder: Path, arguments: str) -> str:
    return f"cartsfit.load({str(folder)!r}, {arguments})"
