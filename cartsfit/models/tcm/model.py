"""The temporal context model: its parameters, and its trials as the recursion sees them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartsfit.design.parameters import Parameter
from cartsfit.models.base import Columns
from cartsfit.models.tasks import car
from cartsfit.models.tcm.kernel import prediction_error, recursion_with
from cartsfit.models.tcm.presentation import TcmPresentation
from cartsfit.models.wiener_model import WienerModel
from cartsfit.spec.links import LOG, LOGIT
from cartsfit.spec.priors import Floats, parse_prior
from cartsfit.trials import Person, Trials

MAX_ITEMS = 1500  # in a block; its memory can take 128 bytes x items^2
_PUBLISHED_AT_1 = ("lambda", "alpha", "kappa", "gamma", "tau", "nu", "a")  # group means that are normal(1, 1)


class TemporalContext(TcmPresentation, WienerModel):
    parameters: tuple[Parameter, ...] = (
        Parameter("rho", LOGIT, typical=0.27, spread=0.4, closed=True),
        Parameter("lambda", LOG, typical=3.4, spread=0.25, closed=True, by_trial=True),
        Parameter("alpha", LOG, typical=0.75, spread=0.3, closed=True),
        Parameter("kappa", LOG, typical=1.25, spread=0.4, closed=True),
        Parameter("gamma", LOG, typical=1.5, spread=0.3, closed=True, by_trial=True),
        Parameter("tau", LOG, typical=0.13, spread=0.5),
        Parameter("nu", LOG, typical=2.0, spread=0.25, closed=True, by_trial=True),
        Parameter("a", LOG, typical=2.0, spread=0.2, by_trial=True),
        Parameter("w", LOGIT, typical=0.53, spread=0.2, by_trial=True),
        Parameter("t0", LOG, prior=parse_prior("normal(0, 1.4)"), typical=0.54, closed=True, by_trial=True),
    )
    columns = car.ITEMS
    responses = car.RESPONSES
    segment = "block"
    latent = ("drift", "familiarity", "match", "mismatch")
    cells = (("strength", "pair_type"),)
    rt_min = car.RT_MIN
    nanoseconds = 13.0
    recursion = staticmethod(recursion_with(prediction_error))

    def settle(self, trials: Trials) -> None:
        super().settle(trials)
        for person in trials.people:
            could_exceed = 2 * np.diff(person.starts).max() > MAX_ITEMS
            if could_exceed and (past := self.predictors(person)["units"] > MAX_ITEMS + 1).any():
                problem = f"over the limit of {MAX_ITEMS:,} items in a block. Is the `block` column missing?"
                raise person.error(int(past.argmax()), "item_a", problem)

    def active_parameters(self) -> Sequence[Parameter]:
        ours = TemporalContext.parameters  # a subclass keeps the priors that it writes
        return [self._as_asked(each) if each in ours else each for each in super().active_parameters()]

    def _as_asked(self, parameter: Parameter) -> Parameter:
        if parameter.name == "t0":  # a share of one's own fastest RT is nothing that people have in common
            return replace(parameter, pooled=not self.published and self.options.t0_max != "fastest_rt")
        if self.published and parameter.name in _PUBLISHED_AT_1:
            return replace(parameter, mu=parse_prior("normal(1, 1)"))
        return parameter

    def predictors(self, person: Person) -> Columns:
        """Items are numbered from 1 in each block, as they first appear; unit 0 is the pre-experimental."""
        block = np.repeat(np.arange(len(person.starts) - 1), 2 * np.diff(person.starts))
        shown = np.column_stack([person.columns["item_a"], person.columns["item_b"]]).ravel()
        item = block * (int(shown.max()) + 1) + shown
        _, first, which = np.unique(item, return_index=True, return_inverse=True)
        _, from_end = np.unique(item[::-1], return_index=True)
        is_first, is_last = np.zeros((2, len(item)), dtype=bool)
        is_first[first], is_last[len(item) - 1 - from_end] = True, True
        seen = np.cumsum(is_first)
        seen = np.minimum(seen - (seen[2 * person.starts[block]] - 1), MAX_ITEMS + 1).astype(np.uint16)
        in_use = np.cumsum(is_first) - np.cumsum(is_last) + 2  # 2: a trial's rows are released after it
        number = seen[first][which]
        return {
            "a": number[::2],
            "b": number[1::2],
            "units": seen[1::2] + 1,
            "rows": np.full(len(block) // 2, min(in_use.max(), MAX_ITEMS), np.uint16),
            "last_a": is_last[::2],
            "last_b": is_last[1::2],
        }

    def describe(self, person: Person) -> Columns:
        return car.describe(person)

    def accuracy(self, person: Person, outcomes: Mapping[str, NDArray[Any]]) -> Floats:
        return car.accuracy(person, outcomes["response"])

    @classmethod
    def design(cls, rng: np.random.Generator, options: Any, *, segments: int | None) -> Columns:
        return car.draw_design(rng, segments or 4)
