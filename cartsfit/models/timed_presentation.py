"""What the methods say of a model of RTs: its guesses, its timeouts, and the bounds on its RTs."""

import math
from collections.abc import Iterator
from typing import Any

from cartsfit.models.presentation import Presentation


class TimedPresentation(Presentation):
    options: Any
    guesses: Any
    deadline: float | None
    censored_at: float | None
    rt_cap: float

    def likelihood_methods(self) -> Iterator[str]:
        rate, window = self.options.contaminant, self.guesses.window
        if rate:
            share = "each person's estimated share" if rate == "estimate" else f"a fixed {100 * rate:g}%"
            tail = " and then fell as 1/t³, which left a third of them slower" if self.guesses.tail else ""
            yield (
                f"The likelihood allowed for {share} of guesses, in which every response was as likely,"
                f" and whose RTs' density was flat up to {window:g} s{tail}."
            )
        if self.rt_cap < math.inf:
            yield f"An RT over {self.rt_cap:g} s counted as {self.rt_cap:g} s."
        if self.censored_at is None:
            yield "Trials without a response were not scored."
        elif self.censored_at == self.deadline:
            yield f"A missing response was scored as no response within the {self.deadline:g} s deadline."
        else:
            yield (
                f"RTs over {self.censored_at:g} s and missing responses were censored: each was scored as no"
                " response by that time."
            )
        if bound := self.options.model_dump().get("t0_max"):
            bound = "each person's fastest scored response" if bound == "fastest_rt" else f"{bound:g} s"
            yield f"Non-decision time was bounded by {bound}."
