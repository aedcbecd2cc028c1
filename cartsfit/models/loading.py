"""Finds the model that a spec names: a built-in, or the one in a user's file."""

import importlib
import inspect
import sys
from pathlib import Path
from types import ModuleType

from cartsfit.errors import InputError
from cartsfit.lanes.compiling import source_digest
from cartsfit.models.base import Model
from cartsfit.models.sources import OWN_PREFIX, explaining_mistakes
from cartsfit.spec.schema import Spec
from cartsfit.spec.validation import suggest

BUILT_IN = ("tcm", "task_switching", "regression")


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
    return models[0]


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
