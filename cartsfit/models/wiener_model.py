"""The base of models whose trials end in a two-choice diffusion."""

from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, ValidationError, ValidatorFunctionWrapHandler, WrapValidator

from cartsfit.design.parameters import Parameter
from cartsfit.models.base import Columns, Flags
from cartsfit.models.sequential import Contaminant, SequentialModel, refuse
from cartsfit.rules import wiener
from cartsfit.rules.draws import contaminate, draw_wiener
from cartsfit.rules.tally import GUESS_WINDOW
from cartsfit.spec.links import Link
from cartsfit.spec.priors import Floats
from cartsfit.spec.schema import AnyCase, Section
from cartsfit.trials import Person, Trials

LOGGING_SLACK = 0.1  # seconds by which a logged RT may exceed the deadline
_NO_DEADLINE = (
    "a response is missing. Set options.deadline to the task's deadline in seconds to score it as a timeout,"
    " or to none to leave it unscored (which biases slow people)"
)
Seconds = Annotated[float, Field(gt=0, lt=100)]


def _seconds_or(word: str) -> WrapValidator:
    def check(raw: Any, handler: ValidatorFunctionWrapHandler) -> Any:
        try:
            return handler(raw)
        except ValidationError:
            raise ValueError(f"should be {word}, or seconds between 0 and 100, not {raw!r}") from None

    return WrapValidator(check)


class WienerOptions(Section):
    contaminant: Contaminant = 0.02
    t0_max: Annotated[Seconds | Literal["fastest_rt"], _seconds_or("fastest_rt"), AnyCase] = Field(
        1.5, description="The upper bound of t0: seconds, or each person's fastest scored RT."
    )
    deadline: Annotated[Seconds | Literal["none"] | None, _seconds_or("none"), AnyCase] = Field(
        None, description="Seconds, to score a missing response as a timeout; none leaves it unscored."
    )


class WienerModel(SequentialModel):
    Options: ClassVar[type[WienerOptions]] = WienerOptions
    responses: tuple[str, str]  # at the lower bound, then at the upper
    inputs = wiener.INPUTS

    @property
    def deadline(self) -> float | None:
        return None if self.options.deadline in (None, "none") else self.options.deadline

    def settle(self, trials: Trials) -> None:
        super().settle(trials)
        for person in trials.people:
            answered = person.columns["response"] >= 0
            if self.deadline:
                late = answered & (person.columns["rt"] > self.deadline + LOGGING_SLACK)
                refuse(person, late, "rt", f"the RT is past options.deadline ({self.deadline:g} s)")
            elif self.options.deadline is None:
                refuse(person, ~answered, "response", _NO_DEADLINE)
        self.options = self.options.model_copy(update={"deadline": self.deadline or "none"})

    def scored(self, person: Person, eligible: Flags) -> Flags:
        # Programs log all sorts of RTs for a timeout, so rt_min does not apply to one.
        return np.where(person.columns["response"] >= 0, eligible, person.wanted & bool(self.deadline))

    def link(self, person: Person, scored: Flags, parameter: Parameter) -> Link:
        if parameter.name != "t0":
            return parameter.link
        if self.options.t0_max != "fastest_rt":
            return Link(0.0, self.options.t0_max)
        rts = person.columns["rt"][scored & (person.columns["response"] >= 0)]
        return Link(0.0, float(rts.min()) if len(rts) else self.deadline or GUESS_WINDOW)

    def observe(self, person: Person, scored: Flags) -> NDArray[np.void]:
        return wiener.observe(person.columns["response"], person.columns["rt"], scored, self.deadline)

    def simulate(self, person: Person, scored: Flags, values: Floats, rng: np.random.Generator) -> Columns:
        inputs = self.run_trace(person, np.zeros_like(scored), values)[..., 1:]
        drawn = draw_wiener(inputs, rng)
        response, rt = contaminate(drawn, self.options.contaminant, 2, self.deadline or GUESS_WINDOW, rng)
        late = rt > (self.deadline or np.inf)
        return {"response": np.where(late, -1, response), "rt": np.where(late, np.nan, rt)}
