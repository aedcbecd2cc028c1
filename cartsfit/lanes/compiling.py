"""How functions are compiled, and the cache that keeps their machine code.

numba's own cache misses changes in inlined files, and processes that fill it at once can corrupt it. Here an
entry is one file, named by a hash of everything that went into it and never rewritten.
"""

import hashlib
import os
import pickle
import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from numba.extending import register_jitable

from cartsfit.errors import RunError
from cartsfit.files import atomic, locked
from cartsfit.lanes.precision import ROUGH_OPTIONS

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
INLINE_OPTIONS = {**_OPTIONS, "forceinline": True}


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Let compiled code call this function. It stays an ordinary Python function too."""
    return register_jitable(**INLINE_OPTIONS)(function)


def borrowing[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `inline`, without counting references, for a hot function that takes arrays but makes none."""
    return register_jitable(**INLINE_OPTIONS, _nrt=False)(function)


def subroutine[Function: Callable[..., Any]](function: Function) -> Function:
    """Like `borrowing`, for a long function that would only bloat its callers."""
    return register_jitable(**_OPTIONS, forceinline=False, _nrt=False)(function)


def compiled[Function: Callable[..., Any]](
    function: Function, *, key: str = "", rough: bool = False
) -> Function:
    """Compile a function for Python to call, without the GIL.

    It is compiled again when lanes/, a folder that holds it or `key` changes. `key` covers all else it uses.
    """
    here, home = Path(__file__).parent, Path(function.__code__.co_filename).parent
    folders = here, home, *(folder for folder in home.parents if here.parent in folder.parents)
    digest = hashlib.sha256((key + str(rough) + "".join(map(folder_digest, folders))).encode()).hexdigest()
    # Code from several processes meets in one, where equal symbol names would be confused.
    function.__qualname__ = f"{function.__name__}_{digest[:16]}"
    options = {**_OPTIONS, **(ROUGH_OPTIONS if rough else {}), "nopython": True, "nogil": True}
    dispatcher = _Dispatcher(function, targetoptions=options)
    dispatcher._cache = _Cache(function.__qualname__)
    return dispatcher


def source_digest(files: Iterable[Path]) -> str:
    return hashlib.sha256(b"\0".join(file.read_bytes() for file in files)).hexdigest()


@cache
def folder_digest(folder: Path) -> str:
    return source_digest(sorted(folder.glob("*.py")))


def cache_folder() -> Path:
    if named := os.environ.get("CARTSFIT_CACHE"):  # first, as a container's user may have no home
        return Path(named)
    try:
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "cartsfit")
    except RuntimeError:
        raise RunError("there is no home folder: set CARTSFIT_CACHE to one for compiled code") from None


class _Cache(NullCache):
    """Whoever misses first takes the entry's lock and compiles; the others wait, then load."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.lock = ExitStack()

    def _entry(self, signature: Any, codegen: Any) -> Path:
        build = (
            str(signature),
            codegen.magic_tuple(),
            numba.__version__,
            sys.version_info[:2],
        )
        return cache_folder() / f"{self.name}_{hashlib.sha256(repr(build).encode()).hexdigest()[:16]}"

    def load_overload(self, signature: Any, context: Any) -> CompileResult | None:
        entry = self._entry(signature, context.codegen())
        with suppress(OSError):  # a cache that cannot be used costs only time
            if not entry.exists():
                self.lock.enter_context(locked(entry.with_suffix(".lock")))
            stored = entry.read_bytes()
            rtsys.initialize(context)
            return CompileResult._rebuild(context, *pickle.loads(stored))
        return None

    def save_overload(self, signature: Any, result: CompileResult) -> None:
        if not result.library.has_dynamic_globals:  # addresses mean nothing to another process
            with suppress(OSError), atomic(self._entry(signature, result.codegen)) as temporary:
                temporary.write_bytes(dumps(result._reduce()))


class _Dispatcher(CPUDispatcher):
    def compile(self, signature: Any) -> Any:
        with global_compiler_lock, self._cache.lock:
            return super().compile(signature)
