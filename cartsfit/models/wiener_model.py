"""The base of models whose trials end in a two-choice diffusion."""

from typing import Annotated, ClassVar, Literal

from pydantic import Field

from cartsfit.design.parameters import Parameter
from cartsfit.models.base import Columns, Flags
from cartsfit.models.timed import SECONDS, Seconds, TimedModel, TimedOptions, word_or
from cartsfit.rules.wiener import WIENER
from cartsfit.spec.links import Link
from cartsfit.spec.schema import AnyCase
from cartsfit.trials import Person


class WienerOptions(TimedOptions):
    t0_max: Annotated[Seconds | Literal["fastest_rt"], word_or("fastest_rt", SECONDS), AnyCase] = Field(
        1.5, description="The upper bound of t0: seconds, or each person's fastest scored RT."
    )


class WienerModel(TimedModel):
    Options: ClassVar[type[WienerOptions]] = WienerOptions
    responses: tuple[str, str]  # at the lower bound, then at the upper
    rule = WIENER
    usual_contaminant = 0.02

    def link(self, person: Person, scored: Flags, parameter: Parameter) -> Link:
        if parameter.name != "t0":
            return parameter.link
        if self.options.t0_max != "fastest_rt":
            return Link(0.0, self.options.t0_max)
        rts = person.columns["rt"][scored & self.answered(person)] if "rt" in person.columns else ()
        return Link(0.0, float(min(rts, default=self.guesses.window)))

    def observe(self, person: Person, scored: Flags) -> Columns:
        return super().observe(person, scored) | {"upper": person.columns["response"] == 1}

    def not_generative(self) -> list[str]:
        return ["options.t0_max is fastest_rt"] if self.options.t0_max == "fastest_rt" else []
