"""Prior distributions, as a spec writes them: `normal(0, 1)`."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
_ROOT_2PI = math.sqrt(2 * math.pi)


@dataclass(frozen=True)
class Family:
    arguments: tuple[str, ...]
    support: Callable[..., tuple[float, float]]
    log_density: Callable[..., Floats]  # inside the support, less the constant
    log_constant: Callable[..., float]
    cdf: Callable[..., float]  # its first argument is scipy.special, which is slow to import
    draw: Callable[..., Floats]


def _positive(*_: float) -> tuple[float, float]:
    return 0.0, math.inf


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)


FAMILIES = {
    "normal": Family(
        ("mean", "sd"),
        lambda mean, sd: (-math.inf, math.inf),
        lambda x, mean, sd: np.square(x - mean) * (-0.5 / sd**2),
        lambda mean, sd: -math.log(sd * _ROOT_2PI),
        lambda special, x, mean, sd: special.ndtr((x - mean) / sd),
        lambda rng, size, mean, sd: rng.normal(mean, sd, size),
    ),
    "half_normal": Family(
        ("sd",),
        _positive,
        lambda x, sd: np.square(x) * (-0.5 / sd**2),
        lambda sd: math.log(2 / (sd * _ROOT_2PI)),
        lambda special, x, sd: 2 * special.ndtr(x / sd) - 1,
        lambda rng, size, sd: np.abs(rng.normal(0, sd, size)),
    ),
    "half_t": Family(
        ("df", "scale"),
        _positive,
        lambda x, df, scale: -0.5 * (df + 1) * np.log1p(np.square(x / scale) / df),
        lambda df, scale: math.log(2 / (scale * math.sqrt(df))) - _log_beta(df / 2, 0.5),
        lambda special, x, df, scale: 2 * special.stdtr(df, x / scale) - 1,
        lambda rng, size, df, scale: scale * np.abs(rng.standard_t(df, size)),
    ),
    "log_normal": Family(
        ("mean", "sd"),
        _positive,
        lambda x, mean, sd: -0.5 * np.square((np.log(x) - mean) / sd) - np.log(x),
        lambda mean, sd: -math.log(sd * _ROOT_2PI),
        lambda special, x, mean, sd: special.ndtr((math.log(x) - mean) / sd),
        lambda rng, size, mean, sd: rng.lognormal(mean, sd, size),
    ),
    "uniform": Family(
        ("low", "high"),
        lambda low, high: (low, high),
        lambda x, low, high: np.zeros_like(x),
        lambda low, high: -math.log(high - low),
        lambda special, x, low, high: (x - low) / (high - low),
        lambda rng, size, low, high: rng.uniform(low, high, size),
    ),
    "gamma": Family(
        ("shape", "rate"),
        _positive,
        lambda x, shape, rate: (shape - 1) * np.log(x) - rate * x,
        lambda shape, rate: shape * math.log(rate) - math.lgamma(shape),
        lambda special, x, shape, rate: special.gammainc(shape, rate * x),
        lambda rng, size, shape, rate: rng.gamma(shape, 1 / rate, size),
    ),
    "inv_gamma": Family(
        ("shape", "scale"),
        _positive,
        lambda x, shape, scale: -(shape + 1) * np.log(x) - scale / x,
        lambda shape, scale: shape * math.log(scale) - math.lgamma(shape),
        lambda special, x, shape, scale: special.gammaincc(shape, scale / x),
        lambda rng, size, shape, scale: scale / rng.gamma(shape, 1, size),
    ),
    "beta": Family(
        ("a", "b"),
        lambda a, b: (0.0, 1.0),
        lambda x, a, b: (a - 1) * np.log(x) + (b - 1) * np.log1p(-x),
        lambda a, b: -_log_beta(a, b),
        lambda special, x, a, b: special.betainc(a, b, x),
        lambda rng, size, a, b: rng.beta(a, b, size),
    ),
}
_MAY_BE_NEGATIVE = {"mean", "low", "high"}


@dataclass(frozen=True)
class Prior:
    family: str
    arguments: tuple[float, ...]

    def __str__(self) -> str:
        return f"{self.family}({', '.join(f'{argument:.15g}' for argument in self.arguments)})"

    @property
    def support(self) -> tuple[float, float]:
        return FAMILIES[self.family].support(*self.arguments)

    def log_density(self, x: Floats) -> Floats:
        """It means nothing outside the support."""
        family = FAMILIES[self.family]
        return family.log_density(x, *self.arguments) + family.log_constant(*self.arguments)

    def share_under(self, x: float) -> float:
        low, high = self.support
        if not low < x < high:
            return float(x >= high)
        from scipy import special

        return float(FAMILIES[self.family].cdf(special, x, *self.arguments))

    def draw(self, rng: np.random.Generator, size: int | tuple[int, ...]) -> Floats:
        return FAMILIES[self.family].draw(rng, size, *self.arguments)


def parse_prior(text: str) -> Prior:
    """Read `family(numbers)`. Case, hyphens and underscores in the family's name do not matter."""
    usages = {name: f"{name}({', '.join(family.arguments)})" for name, family in FAMILIES.items()}
    spellings = {name.replace("_", ""): name for name in FAMILIES}
    call = re.fullmatch(r"([^(]+)\((.*)\)", text.strip())
    name = spellings.get(re.sub(r"[-_\s]", "", call[1].lower())) if call else None
    if not call or not name:
        raise ValueError(f"{text!r} is not a prior; write one of {', '.join(usages.values())}")
    try:
        numbers = dict(zip(FAMILIES[name].arguments, map(float, call[2].split(",")), strict=True))
    except ValueError:
        raise ValueError(f"{text!r} should have the form {usages[name]}, with numbers") from None
    for argument, number in numbers.items():
        if not math.isfinite(number):
            raise ValueError(f"in {text!r}, {argument} must be finite")
        if number <= 0 and argument not in _MAY_BE_NEGATIVE:
            raise ValueError(f"in {text!r}, {argument} must be above 0")
    prior = Prior(name, tuple(numbers.values()))
    if prior.support[0] >= prior.support[1]:
        raise ValueError(f"in {text!r}, low must be below high")
    return prior
