"""Models that are a recursion over trials, feeding a decision rule."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Annotated, Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field

from cartsfit.lanes import WIDTH
from cartsfit.models.base import Columns, Encoded, Flags, Likelihood, Model
from cartsfit.models.kernel import build_kernels
from cartsfit.models.sources import explaining_mistakes, source_key
from cartsfit.rules.tally import LEAST_CONTAMINANT
from cartsfit.spec.priors import Floats
from cartsfit.trials import Column, Person, Source, Trials


def _not_vanishing(share: float) -> float:
    if 0 < share < LEAST_CONTAMINANT:
        raise ValueError(f"should be 0 or at least {LEAST_CONTAMINANT:g}")
    return share


Contaminant = Annotated[
    float, Field(ge=0, lt=1, description="The share of guesses."), AfterValidator(_not_vanishing)
]
RT = Column("rt", "number", nullable=True)
_NO_TRACE, _NO_ROUGH_TRACE = np.empty((0, 0)), np.empty((0, 0), np.float32)


def refuse(person: Person, faulty: Flags, column: str, problem: str) -> None:
    """Raise at the first faulty trial, unless `score_where` leaves it out."""
    if (faulty := faulty & person.wanted).any():
        raise person.error(int(faulty.argmax()), column, problem)


class SequentialModel(Model):
    columns: Sequence[Column] = ()  # besides the outcomes
    recursion: ClassVar[Any]  # a static method (p, trials, out), called for each segment
    responses: tuple[str, ...]
    segment: str | None = "block"
    inputs: int  # how many values the decision rule takes on each trial

    def read_columns(self, source: Source) -> Sequence[Column]:
        return [Column("response", nullable=True, levels=self.responses), RT, *self.columns]

    def settle(self, trials: Trials) -> None:
        for person in trials.people if "response" in trials.levels else ():
            untimed = (person.columns["response"] >= 0) & np.isnan(person.columns["rt"])
            refuse(person, untimed, "rt", "there is a response but no RT")

    def predictors(self, person: Person) -> Columns:
        """The fields of each trial, as the recursion sees them."""
        return {each.name: person.columns[each.name] for each in self.columns if each.name in person.columns}

    def learns_from_outcomes(self, person: Person, twin: Person) -> bool:
        ours, theirs = self.predictors(person), self.predictors(twin)
        return not all(np.array_equal(ours[name], theirs[name], equal_nan=True) for name in ours)

    @abstractmethod
    def observe(self, person: Person, scored: Flags) -> NDArray[np.void]:
        """The decision rule's record of each outcome."""

    def encode(self, person: Person, scored: Flags) -> Encoded:
        with explaining_mistakes(self.name):
            fields = {name: np.asarray(values) for name, values in self.predictors(person).items()}
        layout: list[Any] = [(name, values.dtype, values.shape[1:]) for name, values in fields.items()]
        trials = np.zeros(len(scored), np.dtype(layout or [("unused", "u1")], align=True))
        for name, values in fields.items():
            trials[name] = values
        return trials, self.observe(person, scored), person.starts

    def likelihood(self, people: Sequence[Encoded]) -> Likelihood:
        return self._bind(people)

    def rough_likelihood(self, people: Sequence[Encoded]) -> Likelihood:
        run = self._bind(people)

        def likelihood(rows: NDArray[np.int64], values: Floats, wanted: Flags) -> Floats:
            totals = run(rows, values, wanted, _NO_ROUGH_TRACE)
            # Single precision has less range, and that must not rule out any value.
            lost = wanted & ~np.isfinite(totals)
            return np.where(lost, run(rows, values, lost), totals) if lost.any() else totals

        return likelihood

    def trace(self, person: Person, scored: Flags, values: Floats) -> dict[str, Floats]:
        slots = self.run_trace(person, scored, values)
        latent = {name: slots[..., 1 + self.inputs + index] for index, name in enumerate(self.latent)}
        return {"log_likelihood": slots[..., 0], **latent}

    def run_trace(self, person: Person, scored: Flags, values: Floats) -> Floats:
        """[draw, trial, slot]: the log likelihood, the rule's inputs, then the latent states."""
        run, width = self._bind([self.encode(person, scored)]), 1 + self.inputs + len(self.latent)
        slots = np.empty((len(values), len(scored), width))
        lanes = np.full((len(scored), width, WIDTH), np.nan)
        for first in range(0, len(values), WIDTH):
            pack = values[first : first + WIDTH]
            wanted = np.ones((1, len(pack)), dtype=bool)
            run(
                np.zeros(1, np.int64),
                pack.T[None].astype(float, order="C"),
                wanted,
                lanes.reshape(len(lanes), -1),
            )
            if len(values) <= WIDTH:  # a lone pack needs no copy
                return lanes[..., : len(pack)].transpose(2, 0, 1)
            slots[first : first + WIDTH] = lanes[..., : len(pack)].transpose(2, 0, 1)
        return slots

    def _bind(self, people: Sequence[Encoded]) -> Any:
        names = tuple(parameter.name for parameter in self.parameters)
        kernels = build_kernels(type(self).recursion, names, source_key(type(self)))
        trials, observed, starts = zip(*people, strict=True)
        lengths = np.concatenate([np.diff(each) for each in starts])
        data = (
            np.concatenate(trials),
            np.concatenate(observed),
            np.concatenate([[0], np.cumsum(lengths)]),
            np.cumsum([0, *(len(each) - 1 for each in starts)]),
            np.array([names.index(each.name) for each in self.active_parameters()]),  # the others read 0
            len(self.latent),
        )

        def run(rows: NDArray[np.int64], values: Floats, wanted: Flags, trace: Any = _NO_TRACE) -> Floats:
            """The trace's precision chooses the kernel's."""
            totals = np.full(wanted.shape, -np.inf)
            with explaining_mistakes(self.name):
                kernels[trace.dtype.type](
                    data, float(self.options.contaminant), rows, values, wanted, totals, trace
                )
            return totals

        return run
