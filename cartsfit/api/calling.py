"""What every call from Python needs, and the command line arranges for itself."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Integral

from threadpoolctl import threadpool_limits

from cartsfit.api import THREAD_VARIABLES
from cartsfit.errors import InputError, RunError
from cartsfit.execution.workers import InterruptedRunError


def say(text: str) -> None:
    print(text, file=sys.stderr)


@contextmanager
def as_a_command(jobs: int | None = None) -> Iterator[None]:
    """Give BLAS one thread, here and in workers, so that no draw depends on the caller's settings."""
    if jobs is not None:
        require_count("jobs", jobs, 1)
    before = {name: os.environ[name] for name in THREAD_VARIABLES if name in os.environ}
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    try:
        with threadpool_limits(1):
            yield
    except InputError as error:
        error.args = (_in_pythons_words(str(error)),)
        raise
    except OSError as error:
        raise RunError(str(error)) from error
    except RunError as error:
        # Ctrl-C must end a loop over fits, even one that passes over those that fail.
        if isinstance(error.__cause__ or error, InterruptedRunError):
            raise KeyboardInterrupt(str(error)) from None
        raise
    finally:
        for name in THREAD_VARIABLES:
            os.environ.pop(name, None)
        os.environ.update(before)


def _in_pythons_words(message: str) -> str:
    """Messages are written for the command line, whose options are arguments here."""
    message = re.sub(r"(?<!\S)--(by|params)\b ?", r"\1=", message)
    return message.replace("pass --force", "pass force=True")


def require_count(name: str, value: object, least: int, most: float = float("inf")) -> None:
    if not isinstance(value, Integral) or not least <= int(value) <= most:
        limits = f"of at least {least:,}" if most == float("inf") else f"from {least:,} to {most:,}"
        raise InputError(f"{name}= should be a whole number {limits}, not {value!r}")
