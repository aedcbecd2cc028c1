"""Finds the model that a spec names: a built-in, or the one in a user's file."""

import copyreg
import importlib
import inspect
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType

from cartsfit.errors import InputError
from cartsfit.lanes.compiling import source_digest
from cartsfit.models.base import Model
from cartsfit.models.sources import OWN_PREFIX, digest_of, explaining_mistakes, users_modules
from cartsfit.models.timed import TimedModel
from cartsfit.models.wiener_model import WienerModel
from cartsfit.spec.schema import Spec
from cartsfit.spec.validation import suggest

BUILT_IN = {  # each one's module
    **{name: f"{name}.model" for name in ("tcm", "task_switching", "regression")},
    **{name: f"standard.{name}" for name in ("diffusion", "racing_diffusion", "lba")},
}
_TAKEN = ("participant", "group", "condition", "chain", "draw", "log_likelihood", "converged", "contaminant")
# By a model file's module: all that it ran, and their digest.
_RUN: dict[str, tuple[list[ModuleType], str]] = {}


def load_model(spec: Spec) -> type[Model]:
    if spec.model.endswith(".py"):
        module = _run_file(Path(spec.model))
    elif spec.model in BUILT_IN:
        module = importlib.import_module(f"cartsfit.models.{BUILT_IN[spec.model]}")
    else:
        hint = suggest(spec.model, BUILT_IN) or f" (write {', '.join(BUILT_IN)}, or a .py file)"
        raise InputError(f"model: there is no model {spec.model!r}{hint}")
    classes = [each for _, each in inspect.getmembers(module, inspect.isclass) if issubclass(each, Model)]
    defined = {each for each in classes if each.__module__ == module.__name__}
    models = [each for each in defined if not defined.intersection(each.__subclasses__())]
    if len(models) != 1:
        raise InputError(
            f"{spec.model} should define one subclass of WienerModel or RaceModel, not {len(models)}"
        )
    if spec.model.endswith(".py"):
        if issubclass(models[0], TimedModel):
            _check_definition(models[0], spec.model)
        models[0].source_digest = _RUN[module.__name__][1]
        # A worker that is not forked must run the file before it can unpickle one.
        copyreg.pickle(models[0], lambda model: (_blank_model, (spec,), vars(model)))
    return models[0]


def _blank_model(spec: Spec) -> Model:
    return object.__new__(load_model(spec))


def _check_definition(model: type[TimedModel], source: str) -> None:
    declares = model.read_columns is TimedModel.read_columns  # others may find the responses in the trials
    for attribute in ("parameters", "recursion", *(["responses"] if declares else [])):
        if not hasattr(model, attribute):
            raise InputError(f"{source}: class {model.__name__} needs `{attribute}`")
    if declares and issubclass(model, WienerModel) and len(model.responses) != 2:
        raise InputError(f"{source}: a WienerModel has two `responses`")
    for attribute in ("parameters", "columns", "latent", "cells"):
        listed = getattr(model, attribute)
        if isinstance(listed, str) or not isinstance(listed, Sequence):
            raise InputError(f"{source}: `{attribute}` should be a tuple. One item needs a comma: (item,)")
    if callable(model.recursion) and "self" in inspect.signature(model.recursion).parameters:
        raise InputError(f"{source}: `recursion` takes (p, trials, out) without self, under @staticmethod")
    if unknown := set(model.feedback_columns or ()) - {column.name for column in model.columns}:
        raise InputError(
            f"{source}: `feedback_columns` should be a tuple of names from `columns`, unlike {min(unknown)!r}"
        )
    names = [parameter.name for parameter in model.parameters]
    for name in names:
        if not name.isidentifier() or name.startswith("_") or name in _TAKEN or names.count(name) > 1:
            raise InputError(
                f"{source}: {name!r} cannot name a parameter: names are distinct Python identifiers,"
                f" and none of {', '.join(_TAKEN)}"
            )


def _run_file(path: Path) -> ModuleType:
    """Run it again only if it has changed, or anything of the user's that it imports."""
    if not path.is_file():
        raise InputError(f"model: there is no file {path}")
    name = OWN_PREFIX + source_digest([path])[:16]
    if name in _RUN:
        modules, digest = _RUN[name]
        with suppress(OSError):
            if modules[0].__file__ == str(path) and digest_of(modules) == digest:
                return modules[0]
        for stale in _RUN.pop(name)[0]:
            sys.modules.pop(stale.__name__, None)
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(path)
    # Bytecode could be stale after an edit within the same second, so none is used or left.
    before, sys.dont_write_bytecode = sys.dont_write_bytecode, True
    sys.path.append(str(path.parent))
    try:
        with explaining_mistakes(str(path)):
            exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
    finally:
        sys.dont_write_bytecode = before
        sys.path.remove(str(path.parent))
    modules = users_modules(module)
    _RUN[name] = modules, digest_of(modules)
    return module
