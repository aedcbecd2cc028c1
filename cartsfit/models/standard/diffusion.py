"""Ratcliff's diffusion model, with unit noise."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cartsfit.design.parameters import Parameter
from cartsfit.errors import InputError
from cartsfit.models.base import Columns, Flags
from cartsfit.models.standard import kernel
from cartsfit.models.standard.base import T0, StandardModel
from cartsfit.models.tasks.base import NO_CALL
from cartsfit.rules.wiener import WIENER
from cartsfit.spec.links import LOG, LOGIT
from cartsfit.trials import Column, Person, Source
from cartsfit.trials.records import some_of

_USUAL_DRIFT = 1.5  # toward the correct response
_LEAST_EXPLAINED = 0.1  # of the variance in the correct response, by the terms of v


class Diffusion(StandardModel):
    parameters: Sequence[Parameter] = (
        Parameter("v", typical=0.0, spread=0.4),
        Parameter("a", LOG, typical=1.4),
        Parameter("w", LOGIT, typical=0.5),
        T0,
        Parameter("sv", LOG, typical=1.0, spread=0.3, fixed=0.0, closed=True),
        Parameter("sw", LOGIT, typical=0.2, spread=0.3, fixed=0.0, closed=True),
        Parameter("st0", LOG, typical=0.15, spread=0.3, fixed=0.0, closed=True),
    )
    rule = WIENER
    recursion = staticmethod(kernel.diffusion_recursion)
    usual_contaminant = 0.02
    nanoseconds = 3.0
    slowdowns = {"sv": 1.3, "sw": 4.0, "st0": 10.0}  # noqa: RUF012
    title = "the diffusion model (Ratcliff, 1978), with unit noise,"
    references = ("Ratcliff (1978). Psychological Review, 85, 59.",)
    labels = {  # noqa: RUF012
        "v": "drift rate v",
        "a": "boundary separation a",
        "w": "relative start w",
        "sv": "SD of drifts sv",
        "sw": "range of starts sw",
        "st0": "range of non-decision times st0",
    }
    units = {**StandardModel.units, "st0": "s"}  # noqa: RUF012

    def read_columns(self, source: Source) -> Sequence[Column]:
        columns = super().read_columns(source)
        if len(self.responses) > 2:
            raise InputError(
                f"a diffusion has two responses, but these are {some_of(list(map(repr, self.responses)))}."
                " Use racing_diffusion or lba; or, to model a column 'correct', set data.columns:"
                " {response: null}"
            )
        (lower, upper), (v, *others) = self.responses, type(self).parameters
        effects = (f"stimulus[T.{upper}]", 2 * _USUAL_DRIFT), (f"stimulus[T.{lower}]", -2 * _USUAL_DRIFT)
        v = replace(v, typical=_USUAL_DRIFT) if self.by_accuracy else replace(v, typical_effects=effects)
        self.parameters, self.has_correct = (v, *others), source.has("correct")
        return columns

    def notes(self, person: Person) -> list[str]:
        """A drift that cannot tell the stimuli apart fits near 0, however accurate people are."""
        of_v = [place for place, name in enumerate(self.slopes.parameters) if name == "v"]
        called = self.task.calls(person).get("matches", np.full(len(person.rows), NO_CALL))
        known, problem = called != NO_CALL, "The drift v ignores which response is correct"
        if not known.any() and self.has_correct and not of_v:
            return [f"{problem}. To model the column 'correct', set data.columns: {{response: null}}."]
        if len(np.unique(called[known])) < 2:
            return []
        terms = np.column_stack([np.ones(len(called)), self.slopes.weights(person)[:, of_v]])[known]
        explained = (terms @ np.linalg.lstsq(terms, called[known])[0]).var() / called[known].var()
        advice = "Give it the term stimulus, as in parameters: {v: {formula: stimulus * difficulty}}."
        return [f"{problem}. {advice}"] if explained < _LEAST_EXPLAINED else []

    def observe(self, person: Person, scored: Flags) -> Columns:
        return super().observe(person, scored) | {"upper": self.given(person) == 1}

    def methods(self) -> Sequence[str]:
        lower, upper = self.responses
        return [f"The upper boundary stood for “{upper}”, and the lower for “{lower}”."]
