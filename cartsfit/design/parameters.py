"""A model's parameters, and what a spec changes about them."""

import math
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from cartsfit.errors import InputError
from cartsfit.spec.links import IDENTITY, Link
from cartsfit.spec.priors import Prior, parse_prior
from cartsfit.spec.schema import TermSpec

# The papers' priors. A parameter that holds these very objects has written none of its own.
_MU, _SIGMA = parse_prior("normal(0, 1)"), parse_prior("inv_gamma(1, 1)")
# The default SD of a group's mean, by link. Drifts and other unbounded values reach 4 and more.
_MU_SD = {"identity": 3.0, "log": 1.0, "logit": 1.0}
_SIGMA_SHARE = 0.3  # the scale of the SD between people, as a share of that
_SIGMA_FREEDOM = 4.0  # with fewer, the SD of three people can run far along a plateau


@dataclass(frozen=True)
class Parameter:
    name: str
    link: Link = IDENTITY  # its bounds are the valid range
    _: KW_ONLY
    mu: Prior = _MU  # of the group mean, on the link scale; default: about `typical`
    sigma: Prior = _SIGMA  # of the group SD; default: a half-t
    on_variance: bool = False  # `sigma` is the prior of the variance instead
    prior: Prior | None = None  # of a person's value when it is not pooled; default: about mu's mean
    lone_sd: float = 2.0  # of that default
    natural_normal: bool = False  # a normal `prior` is on the natural scale, as every other family is
    pooled: bool = True
    by_trial: bool = False  # the recursion reads it afresh on each trial, so it may change inside a block
    fixed: float | None = None
    closed: bool = False  # the range's bounds are valid values too
    typical: float | None = None  # the median that `simulate` starts from; default mu's mean
    spread: float = 0.2  # the SD between people on the link scale, for `simulate`
    formula: str | None = None  # what it depends on unless the spec says otherwise
    typical_effects: tuple[tuple[str, float], ...] = ()  # by its terms, for `simulate`; default 0
    outcome: bool = False  # a regression's mean: people have its terms alone, under their own names
    from_data: bool = False  # its priors are scaled by the data

    def __post_init__(self) -> None:
        if not isinstance(self.link, Link):
            raise TypeError(f"the link of {self.name} should be IDENTITY, LOG, LOGIT or Link(low, high)")
        if not all(isinstance(each, Prior) for each in (self.mu, self.sigma, self.prior or _MU)):
            raise TypeError(f'write the priors of {self.name} as in prior("normal(0, 1)")')
        if self.mu.family != "normal":
            raise TypeError(f"mu of {self.name} should be a normal")

    @property
    def person_prior(self) -> Prior:
        return self.prior or Prior("normal", (self.mu.arguments[0], self.lone_sd))

    @property
    def prior_is_linked(self) -> bool:
        return self.prior is None or (self.prior.family == "normal" and not self.natural_normal)

    def allows(self, value: float) -> bool:
        on_bound = self.closed and value in (self.link.low, self.link.high) and math.isfinite(value)
        return on_bound or self.link.low < value < self.link.high

    @property
    def valid_range(self) -> str:
        if self.link.name == "logit":
            return f"between {self.link.low:g} and {self.link.high:g}"
        if self.link.name == "log":
            return f"{'at least' if self.closed else 'above'} {self.link.low:g}"
        return "finite"

    def resolved(self) -> dict[str, float | str]:
        """The prior as a spec would write it."""
        if self.fixed is not None:
            return {"fixed": self.fixed}
        if self.pooled:
            return {"mu": str(self.mu), "variance" if self.on_variance else "sigma": str(self.sigma)}
        return {"prior": str(self.person_prior)}

    def describe(self, link: Link | None = None) -> str:
        """The prior in words. `link` is a person's, where it differs from the valid range."""
        if self.fixed is not None:
            return f"fixed at {self.fixed:.15g}"
        text = ", ".join(f"{key} ~ {prior}" for key, prior in self.resolved().items()).removeprefix(
            "prior ~ "
        )
        scale = (link or self.link).name
        linked = scale != "identity" and (self.pooled or self.prior_is_linked)
        return f"{text} on the {scale} scale" if linked else text


def default_sigma(parameter: Parameter) -> Prior:
    return Prior("half_t", (_SIGMA_FREEDOM, round(_SIGMA_SHARE * _MU_SD[parameter.link.name], 10)))


def with_default_priors(parameter: Parameter, link: Link | None) -> Parameter:
    """Fill in the priors that the model has not written. `link` is everyone's, if they share one."""
    if parameter.mu is _MU:
        typical, sd = parameter.typical, _MU_SD[parameter.link.name]
        centre = 0.0
        if link and typical is not None and link.low < typical < link.high:
            centre += round(float(link.linked(np.array(typical))), 2)
        parameter = replace(parameter, mu=Prior("normal", (centre, sd)), lone_sd=max(parameter.lone_sd, sd))
    if parameter.sigma is _SIGMA:
        parameter = replace(parameter, sigma=default_sigma(parameter), on_variance=False)
    return parameter


def two_digits(number: float) -> float:
    """A prior that is scaled by the data should be easy to report, and outlast small changes in them."""
    return float(f"{number:.2g}")


def changed(parameter: Parameter, change: TermSpec, pooling: str, key: str) -> Parameter:
    """With what the spec writes at `key`."""
    parameter = _change(parameter, change, pooling, key)
    return replace(parameter, pooled=parameter.pooled and pooling == "group" and parameter.fixed is None)


def _change(parameter: Parameter, change: TermSpec, pooling: str, key: str) -> Parameter:
    if change.fixed is not None:
        if not parameter.allows(change.fixed):
            raise InputError(f"{key}.fixed: should be {parameter.valid_range}, not {change.fixed:g}")
        return replace(parameter, fixed=change.fixed)
    spread = change.sigma or change.variance
    if change.mu and change.mu.family != "normal":
        raise InputError(f"{key}.mu: should be normal(mean, sd), on the link scale, not {change.mu}")
    if spread and spread.support[0] < 0:
        raise InputError(f"{key}: {spread} allows a negative spread; half_normal(sd) does not")
    if change.mu or spread:
        if pooling == "none" and parameter.prior and not change.prior:
            raise InputError(f"{key}: is not pooled here, so it takes 'prior'; or set pooling: group")
        parameter = replace(parameter, mu=change.mu or parameter.mu, fixed=None, pooled=True)
    if spread:
        parameter = replace(parameter, sigma=spread, on_variance=change.variance is not None)
    if change.prior:
        low, high = change.prior.support
        if low >= parameter.link.high or high <= parameter.link.low:
            raise InputError(f"{key}.prior: {change.prior} has no values that are {parameter.valid_range}")
        parameter = replace(parameter, prior=change.prior, fixed=None, pooled=bool(change.mu or spread))
    return parameter
