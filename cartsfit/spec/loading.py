"""A spec file and its overrides to one validated object."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cartsfit.errors import InputError
from cartsfit.spec.schema import Spec
from cartsfit.spec.text import parse_yaml
from cartsfit.spec.validation import validate

MAX_SPEC_BYTES = 1 << 20


def load_spec(path: Path, overrides: Sequence[str] = ()) -> Spec:
    """Read a spec. Each override is KEY=VALUE with a dotted key, as `--set` takes it."""
    try:
        raw = read_spec(path)
        for override in overrides:
            _apply(raw, override)
        return spec_from(raw, path)
    except InputError as error:
        raise InputError("\n".join(f"{path}: {line}" for line in str(error).splitlines())) from None


def spec_from(raw: dict[str, Any], path: Path) -> Spec:
    """From nested strings. Paths are relative to `path`, the spec's own file, which need not exist."""
    if "path" in raw:
        raise InputError("unknown key 'path' (did you mean 'data.path'? Check the indentation)")
    if isinstance(raw.get("data"), str):
        raise InputError(f"'data' needs a key, as in data: {{path: {raw['data']}}}")
    return _anchored(validate(Spec, raw | {"path": _absolute(Path.cwd(), path)}, ""))


def read_spec(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            text = file.read(MAX_SPEC_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the spec: {error.strerror}") from None
    if len(text) > MAX_SPEC_BYTES:
        raise InputError("too large for a spec (the limit is 1 MB); data files go under 'data.path'")
    raw = parse_yaml(text.replace("\N{NO-BREAK SPACE}".encode(), b" "))  # as copied from a web page
    if not isinstance(raw, dict):
        raise InputError("a spec is YAML with at least the keys 'model' and 'data' (see `cartsfit init`)")
    return raw


def _apply(raw: dict[str, Any], override: str) -> None:
    key, equals, text = (part.strip() for part in override.partition("="))
    if not key or not equals:
        raise InputError(f"--set takes KEY=VALUE, as in sampler.seed=2, not {override!r}")
    *parents, last = key.split(".")
    for parent in parents:
        if raw.get(parent) is None:
            raw[parent] = {}
        raw = raw[parent]
        if not isinstance(raw, dict):
            raise InputError(f"--set {key}: {parent!r} holds a value, not keys")
    # Formulas and paths are full of YAML's punctuation, so only what is plainly YAML is parsed.
    is_yaml = text[:1] + text[-1:] in ("[]", "{}", "", '""', "''") or text == "null"
    try:
        raw[last] = parse_yaml(text) if is_yaml else text
    except InputError as error:
        raise InputError(f"--set {key}: {error}") from None


def _absolute(folder: Path, path: Path) -> Path:
    joined = folder / os.path.expanduser(path)  # noqa: PTH111  (Path's raises on a file named ~x)
    # After a symbolic link, `..` is not the folder that its spelling suggests.
    return joined.resolve() if ".." in joined.parts else joined


def _anchored(spec: Spec) -> Spec:
    folder = spec.path.parent
    tables = {"path": spec.data.path, "participants": spec.data.participants}
    output = spec.output if "output" in spec.model_fields_set else Path("results", spec.path.stem)
    model = spec.model.strip()
    return spec.model_copy(
        update={
            "model": str(_absolute(folder, Path(model))) if model.endswith(".py") else model.lower(),
            "data": spec.data.model_copy(
                update={key: _absolute(folder, path) for key, path in tables.items() if path}
            ),
            "output": _absolute(folder, output),
        }
    )
