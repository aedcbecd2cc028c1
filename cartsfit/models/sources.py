"""A model's source files: what its results depend on, and where a mistake in them lies."""

import inspect
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from numba.core.errors import NumbaError

from cartsfit.errors import InputError
from cartsfit.lanes.compiling import folder_digest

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
def source_key(model: type) -> str:
    """Changes with the code of the model and of its bases."""
    bases = [base for base in model.__mro__ if base.__module__.startswith("cartsfit")]
    own = [base.__module__ for base in bases if base.__module__.startswith(OWN_PREFIX)]
    folders = {Path(inspect.getfile(base)).parent for base in bases if base.__module__ not in own}
    if own:  # it may import the parts of any built-in model
        folders |= {file.parent for file in MODELS.rglob("*.py")}
    return "".join(own + [folder_digest(folder) for folder in sorted(folders)])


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
