"""Finds the model that a spec names: a built-in, or the one in a user's file."""

import copyreg
import importlib
import inspect
import sys
from collections.abc import Sequence
from pathlib import Path
from types import ModuleType

from cartsfit.errors import InputError
from cartsfit.lanes.compiling import source_digest
from cartsfit.models.base import Model
from cartsfit.models.sequential import SequentialModel
from cartsfit.models.sources import OWN_PREFIX, explaining_mistakes
from cartsfit.models.wiener_model import WienerModel
from cartsfit.spec.schema import Spec
from cartsfit.spec.validation import suggest

BUILT_IN = ("tcm", "task_switching", "regression")
_TAKEN = ("participant", "group", "condition", "chain", "draw", "log_likelihood", "converged")


def load_model(spec: Spec) -> type[Model]:
    if spec.model.endswith(".py"):
        module = _run_file(Path(spec.model))
    elif spec.model in BUILT_IN:
        module = importlib.import_module(f"cartsfit.models.{spec.model}.model")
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
    if issubclass(models[0], SequentialModel):
        _check_definition(models[0], spec.model)
    if spec.model.endswith(".py"):  # a worker that is not forked must run the file before it can unpickle one
        copyreg.pickle(models[0], lambda model: (_blank_model, (spec,), vars(model)))
    return models[0]


def _blank_model(spec: Spec) -> Model:
    return object.__new__(load_model(spec))


def _check_definition(model: type[SequentialModel], source: str) -> None:
    for attribute in ("parameters", "recursion", "responses"):
        if not hasattr(model, attribute):
            raise InputError(f"{source}: class {model.__name__} needs `{attribute}`")
    if issubclass(model, WienerModel) and len(model.responses) != 2:
        raise InputError(f"{source}: a WienerModel has two `responses`")
    for attribute in ("parameters", "columns", "latent", "cells"):
        listed = getattr(model, attribute)
        if isinstance(listed, str) or not isinstance(listed, Sequence):
            raise InputError(f"{source}: `{attribute}` should be a tuple. One item needs a comma: (item,)")
    if "self" in inspect.signature(model.recursion).parameters:
        raise InputError(f"{source}: `recursion` takes (p, trials, out) without self, under @staticmethod")
    names = [parameter.name for parameter in model.parameters]
    for name in names:
        if not name.isidentifier() or name.startswith("_") or name in _TAKEN or names.count(name) > 1:
            raise InputError(
                f"{source}: {name!r} cannot name a parameter: names are distinct Python identifiers,"
                f" and none of {', '.join(_TAKEN)}"
            )


def _run_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"model: there is no file {path}")
    name = OWN_PREFIX + source_digest([path])[:16]
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path)
        try:
            # An import could run stale bytecode after an edit within the same second.
            with explaining_mistakes(str(path)):
                exec(compile(path.read_bytes(), path, "exec"), module.__dict__)
        except InputError:
            del sys.modules[name]
            raise
    return sys.modules[name]
