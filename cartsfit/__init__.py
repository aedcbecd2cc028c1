"""Fast Bayesian fits of choice and response-time models to trial data."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from cartsfit.errors import ConvergenceWarning, InputError, RunError

if TYPE_CHECKING:
    from cartsfit.api.result import Fit
    from cartsfit.api.verbs import compare, fit, load, predict_prior, simulate

__version__ = "0.3.0"
__all__ = [
    "ConvergenceWarning",
    "Fit",
    "InputError",
    "RunError",
    "compare",
    "fit",
    "load",
    "predict_prior",
    "simulate",
]


def __getattr__(name: str) -> Any:
    """These load NumPy and numba, which `cartsfit --help` should not wait for."""
    if name not in __all__:
        raise AttributeError(f"module 'cartsfit' has no attribute {name!r}")
    return getattr(import_module("cartsfit.api.verbs"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
