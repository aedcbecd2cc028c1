"""Ratcliff's diffusion model, with unit noise."""

from collections.abc import Sequence
from dataclasses import replace

from cartsfit.design.parameters import Parameter
from cartsfit.errors import InputError
from cartsfit.models.base import Columns, Flags
from cartsfit.models.standard import kernel
from cartsfit.models.standard.base import T0, StandardModel
from cartsfit.rules.wiener import WIENER
from cartsfit.spec.links import LOG, LOGIT
from cartsfit.trials import Column, Person, Source, Trials
from cartsfit.trials.records import some_of

_USUAL_DRIFT = 1.5  # toward the correct response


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
    slowdowns = {"sv": 1.2, "sw": 2.5, "st0": 6.0}  # noqa: RUF012
    title = "the diffusion model (Ratcliff, 1978), with unit noise,"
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
        self.parameters = (v, *others)
        return columns

    def settle(self, trials: Trials) -> None:
        super().settle(trials)
        called = self.task.calls(trials.people[0]).get("matches", ())
        self.either_is_correct = 0 in called and 1 in called

    def notes(self, parameters: Sequence[Parameter]) -> list[str]:
        if not self.either_is_correct or "v" in self.slopes.parameters:
            return []
        return [
            "v is the same on all of a person's trials, so the model ignores which response is correct and"
            " predicts chance accuracy. Write parameters: {v: {formula: stimulus}}."
        ]

    def observe(self, person: Person, scored: Flags) -> Columns:
        return super().observe(person, scored) | {"upper": self.given(person) == 1}

    def methods(self) -> Sequence[str]:
        lower, upper = self.responses
        return [f"The upper boundary stood for “{upper}”, and the lower for “{lower}”."]
