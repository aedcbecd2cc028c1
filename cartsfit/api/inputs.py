"""A spec and trials as Python users give them, to the one `Spec` that everything else takes."""

import numbers
import os
from collections.abc import Mapping, Sequence, Set
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cartsfit.errors import InputError
from cartsfit.spec.loading import read_spec, spec_from
from cartsfit.spec.schema import Spec
from cartsfit.trials.opening import TableData

PathLike = str | os.PathLike[str]
SpecLike = PathLike | Mapping[str, Any]
IN_MEMORY = "the table"  # stands for `data.path` where there is no file


def as_spec(spec: SpecLike, data: Any = None, *, needs_trials: bool = True) -> Spec:
    """`data` is a table or a path, and takes the place of `data.path`. A dict's paths start from here."""
    if isinstance(spec, Mapping):
        return _with_data(keys_of(spec), Path(Path(str(spec.get("model"))).stem), data, needs_trials)
    if not isinstance(spec, str | os.PathLike):
        raise InputError(f"a spec is a file's path or a dict, not a {type(spec).__name__}")
    try:
        return _with_data(keys_of(spec), Path(spec), data, needs_trials)
    except InputError as error:
        raise InputError(f"{spec}: {error}") from None


def keys_of(spec: SpecLike) -> dict[str, Any]:
    return _as_text(spec, "") if isinstance(spec, Mapping) else read_spec(Path(spec).expanduser())


def _with_data(raw: dict[str, Any], path: Path, data: Any, needs_trials: bool) -> Spec:
    block = raw.get("data") or {}
    if not isinstance(block, dict) or (data is None and block.get("path")):
        return spec_from(raw, path)
    if data is None and needs_trials:
        raise InputError("there are no trials: pass a table as data=, or name a file as data.path")
    if isinstance(data, str | os.PathLike):
        return spec_from(raw | {"data": block | {"path": str(Path(data).expanduser().absolute())}}, path)
    spec = spec_from(raw | {"data": block | {"path": IN_MEMORY}}, path)
    if data is None:
        return spec
    fields = dict(spec.data) | {"path": Path(IN_MEMORY), "table": as_table(data, "data")}
    return spec.model_copy(update={"data": TableData.model_validate(fields)})


def _as_text(value: Any, key: str) -> Any:
    """Python values as a spec file spells them, so that both mean the same."""
    if value is None:
        return None
    if isinstance(value, Mapping):
        return {
            _as_text(name, key): _as_text(each, f"{key}.{name}".lstrip(".")) for name, each in value.items()
        }
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, str | numbers.Real | os.PathLike):
        return os.fspath(value) if isinstance(value, os.PathLike) else str(value)
    if np.ndim(value) == 1 or isinstance(value, Set):
        items = [_as_text(each, key) for each in value]
        return sorted(items) if isinstance(value, Set) else items
    hint = "; a table of trials goes beside the spec, as data=" if key in ("data", "data.path") else ""
    raise InputError(f"{key}: should be text, a number, a list or a dict, not a {type(value).__name__}{hint}")


def as_table(frame: Any, argument: str) -> pa.Table:
    try:
        if isinstance(frame, pd.DataFrame):
            # Arrow refuses mixed columns, even unused ones. The copy keeps later edits out of the fit.
            mixed = [name for name, kind in frame.dtypes.items() if kind in ("object", "category")]
            frame = frame.astype(dict.fromkeys(mixed, "string")).rename(columns=str).copy()
        return pa.table(frame)
    except (TypeError, ValueError, pa.ArrowException) as error:
        raise InputError(
            f"{argument}= should be a pandas, Polars or Arrow table, or a path."
            f" This {type(frame).__name__} cannot be read: {error}"
        ) from None


def column_names(by: str | Sequence[str]) -> list[str]:
    return [by] if isinstance(by, str) else list(map(str, by))
