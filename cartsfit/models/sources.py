"""A model's source files: what its results depend on, and where a mistake in them lies."""

import ast
import hashlib
import re
import site
import sys
import sysconfig
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from importlib.util import resolve_name
from numbers import Number
from pathlib import Path
from types import ModuleType

import numpy as np
from numba.core.errors import NumbaError

from cartsfit.errors import InputError
from cartsfit.lanes.compiling import source_digest

MODELS = Path(__file__).parent
OWN_PREFIX = "cartsfit_model_"  # of a user's module, whose name ends in the digest of its source

# What numba's messages mean here; the first that fits is used.
_HINTS = {
    r"bool\(mask\)|<class 'bool'>": "chains may disagree on a condition, so write where(condition, x, y)",
    r"Unknown attribute '(\w+)' of type \w*Values": "no parameter is called {}",
    r"^'(\w+)'$": "no column is called {}",
    r"Untyped global name '(\w+)'": "compiled code cannot use {}; a helper function needs @inline",
    r"NameError: name '(\w+)'": "{} is not defined",
    r"(?s).*>>> (\w+)\(.*?((?:missing a required|too many positional) argument[^\n]*)": "{} call: {}",
    r"(?s).*>>> (?!recursion)(\w+)\([^\n]*lanes": (
        "{} does not work on parameters in this way; cartsfit.models has exp, log, sqrt, minimum and more"
    ),
}


@cache
def source_key(own_digest: str) -> str:
    """Changes with all that a kernel is compiled from. A user's model may call parts of a built-in one."""
    return hashlib.sha256(
        (own_digest + source_digest(sorted(MODELS.glob("*/kernel.py")))).encode()
    ).hexdigest()


def users_modules(module: ModuleType) -> list[ModuleType]:
    """The module, and all that it imports from outside Python's own and installed packages."""
    installed = [
        MODELS.parent,
        *map(
            Path,
            {*sysconfig.get_paths().values(), site.getusersitepackages()} - {sys.prefix, sys.base_prefix},
        ),
    ]
    found = [module]
    for each in found:
        for name in _imported_names(each):
            other = sys.modules.get(name)
            file = Path(getattr(other, "__file__", None) or "")
            if (
                other
                and other not in found
                and file.suffix == ".py"
                and not any(map(file.is_relative_to, installed))
            ):
                found.append(other)
    return found


def _imported_names(module: ModuleType) -> Iterator[str]:
    for node in ast.walk(ast.parse(Path(str(module.__file__)).read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            with suppress(ImportError):
                base = resolve_name("." * node.level + (node.module or ""), module.__package__)
                yield from (base, *(f"{base}.{alias.name}" for alias in node.names))


def digest_of(modules: Sequence[ModuleType]) -> str:
    """Of their text, and of the numbers that compiling would freeze, wherever those came from."""
    digest = hashlib.sha256()
    for module in modules:
        digest.update(b"\n".join(Path(str(module.__file__)).read_bytes().splitlines()))
        for name, value in vars(module).items():
            if isinstance(value, Number | tuple | np.ndarray):
                with suppress(TypeError, ValueError):
                    # Single precision, since CPUs differ in the last bits of what they compute.
                    digest.update(name.encode() + np.asarray(value, np.float32).tobytes())
    return digest.hexdigest()


@contextmanager
def explaining_mistakes(model: str) -> Iterator[None]:
    """Turn a failure in a user's model file into a message that points at the line."""
    try:
        yield
    except Exception as error:
        if isinstance(error, InputError | OSError | MemoryError) or not model.endswith(".py"):
            raise
        raise InputError(_explain(error, Path(model))) from None


def _explain(error: Exception, path: Path) -> str:
    frames, source = traceback.extract_tb(error.__traceback__), path.read_text().splitlines()
    lines = [frame.lineno for frame in reversed(frames) if frame.filename == str(path)]
    problem = f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError):
        lines, problem = [error.lineno], error.msg
    elif isinstance(error, NumbaError) or "numba" in Path(frames[-1].filename).parts:
        text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
        problem, name = _compiler_problem(text)
        # numba reports the innermost call first, but gives no line for some unknown names.
        lines = [int(line) for line in re.findall(re.escape(path.name) + r'(?: \(|", line )(\d+)', text)]
        lines += [number for number, line in enumerate(source, 1) if name and re.search(rf"\b{name}\b", line)]
    if not lines or lines[0] is None:
        return f"{path}: {problem}"
    return "\n    ".join(
        [f"{path}, line {lines[0]}: {problem}", *map(str.strip, source[lines[0] - 1 : lines[0]])]
    )


def _compiler_problem(text: str) -> tuple[str, str]:
    """The problem in a line, and the name at fault if there is one."""
    for pattern, hint in _HINTS.items():
        if found := re.search(pattern, text):
            return hint.format(*found.groups()), "".join(found.groups()[:1])
    causes = re.findall(r"Error: (?!Failed in)(.+)|\(step: [^)]*\)\n(?!Failed in)(.+)", text)
    return "this cannot be compiled" + (f": {''.join(causes[-1]).strip()}" if causes else ""), ""
