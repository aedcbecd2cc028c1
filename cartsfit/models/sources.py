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

_HINTS = {
    r"bool\(mask\)|<class 'bool'>": "chains may disagree on a condition, so write where(condition, x, y)",
    r"Unknown attribute '(\w+)' of type \w*Values": "no parameter is called {}",
    r"(?:Unknown attribute|Field) '(\w+)' (?:of type Record|was not found)": "no column is called {}",
    r"Untyped global name '(\w+)'": "compiled code cannot use {}; a helper function needs @inline",
    r"NameError: name '(\w+)'": "{} is not defined",
    r"function (\S+?)(?:>| at \w+>)\) found for signature:\s+>>> \w+\([^)]*lanes": (
        "{} does not work on parameters; cartsfit.models has exp, log, sqrt, minimum, maximum and where"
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
    lines = [
        frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)
    ]
    problem = f"{type(error).__name__}: {error}"
    if isinstance(error, SyntaxError):
        lines, problem = [error.lineno], error.msg
    elif isinstance(error, NumbaError):
        text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
        # The innermost call is reported first.
        lines = [int(line) for line in re.findall(re.escape(path.name) + r'(?: \(|", line )(\d+)', text)[:1]]
        problem = _compiler_problem(text)
    if not lines or lines[-1] is None:
        return f"{path}: {problem}"
    source = path.read_text().splitlines()[lines[-1] - 1 : lines[-1]]
    return "\n    ".join([f"{path}, line {lines[-1]}: {problem}", *map(str.strip, source)])


def _compiler_problem(text: str) -> str:
    for pattern, hint in _HINTS.items():
        if found := re.search(pattern, text):
            return hint.format(*found.groups())
    causes = re.findall(r"Error: (?!Failed in)(.+)|\(step: [^)]*\)\n(?!Failed in)(.+)", text)
    return "this cannot be compiled" + (f": {''.join(causes[-1]).strip()}" if causes else "")
