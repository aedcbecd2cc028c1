"""What it takes for a recursion to read its own outcomes: timeouts, and drawing them as it goes."""

from abc import abstractmethod
from itertools import pairwise
from typing import Any

import numpy as np

from cartsfit.models.base import Columns, Flags
from cartsfit.models.encoding import Encoded, Indices
from cartsfit.models.sequential import SequentialModel, as_chains
from cartsfit.rules.draws import UNDRAWN, Drawing
from cartsfit.spec.priors import Floats
from cartsfit.trials import Person

MAX_REPLAYED = 2_000_000  # trials of a person
_OUTCOMES = {"response", "rt"}


class LearningModel(SequentialModel):
    sees_timeouts = False  # as a response of -1. Otherwise a trial with no response teaches nothing
    feedback_columns: tuple[str, ...] | None = None  # those that `feedback` sets. None: not said

    @staticmethod
    def feedback(trial: Any, rng: np.random.Generator) -> None:
        """In a simulation: what the task does once `trial.response` is given."""

    @abstractmethod
    def answered(self, person: Person) -> Flags: ...

    @property
    def learns(self) -> bool:
        return any(column.name in _OUTCOMES for column in self.columns)

    def _arranged(self, person: Person, scored: Flags) -> tuple[Encoded, Indices | slice]:
        """A timeout leaves the history, and ends a segment of its own that replays the trials before it."""
        if not self.learns or self.sees_timeouts or self.answered(person).all():
            return super()._arranged(person, scored)
        encoded, silent = self._encoded(person, scored), ~self.answered(person)
        rows, starts = encoded.without(silent)
        timeouts = np.flatnonzero(silent)
        first = starts[np.searchsorted(person.starts, timeouts, side="right") - 1]
        last = np.searchsorted(rows, timeouts)
        if (last - first).sum() > MAX_REPLAYED:
            problem = (
                "blocks this long have too many timeouts to replay. Give the model `sees_timeouts = True`"
            )
            raise person.error(int(timeouts[0]), "response", problem)
        replays = [np.append(rows[a:b], timeout) for a, b, timeout in zip(first, last, timeouts, strict=True)]
        ends = len(rows) + np.cumsum(last - first + 1)
        arranged = encoded.take(np.concatenate([rows, *replays]), np.concatenate([starts, ends]))
        for start, end in pairwise([len(rows), *ends]):
            arranged.observed["status"][start : end - 1] = 0
        _hide_outcomes(arranged.trials, ends - 1)
        places = np.empty(len(scored), np.int64)
        places[rows], places[timeouts] = np.arange(len(rows)), ends - 1
        return arranged, places

    def _draw(
        self, person: Person, scored: Flags, values: Floats, rng: np.random.Generator
    ) -> tuple[Columns, Floats]:
        # Any other column might follow from the response, as a reward does, unless the model says which do.
        known = self.feedback_columns is not None or {each.name for each in self.columns} <= _OUTCOMES
        if not (self.learns and known):
            return super()._draw(person, scored, values, rng)
        encoded = self._encoded(person, scored)
        encoded.observed[:] = 0
        drawn = [self._draw_inside(encoded, self.classes(person), own, rng) for own in values]
        trials, choices, rts, traces = map(np.array, zip(*drawn, strict=True))
        outcomes = self.outcome(person, choices, rts)
        for name in self.feedback_columns or ():
            empty = np.nan if trials[name].dtype.kind == "f" else -1
            outcomes[name] = np.where((choices < 0) & (not self.sees_timeouts), empty, trials[name])
        return outcomes, traces

    def _draw_inside(self, encoded: Encoded, classes: Any, values: Floats, rng: np.random.Generator) -> Any:
        """Drawing pauses at a timeout that the recursion may not see, and goes on in a pass without it."""
        encoded, least_seen = encoded._replace(trials=encoded.trials.copy()), -1 if self.sees_timeouts else 0
        _hide_outcomes(encoded.trials, slice(None))
        choices, rts = np.full(len(encoded.trials), UNDRAWN), np.full(len(encoded.trials), np.nan)
        traces = self._empty_trace(encoded)[..., 0].copy()
        while (choices == UNDRAWN).any():
            rows, starts = encoded.without((choices != UNDRAWN) & (choices < least_seen))
            part = encoded.take(rows, starts)
            run, trace = self._bind([part], self.feedback), self._empty_trace(part)
            drawing = Drawing(
                part.trials,
                trace[..., 0],
                classes[rows],
                choices[rows],
                rts[rows],
                self.guesses,
                least_seen,
                rng,
            )
            run(*as_chains(values[None]), trace.reshape(len(trace), -1), drawing)
            new = drawing.choices != choices[rows]
            traces[rows[new]], encoded.trials[rows] = drawing.slots[new], drawing.trials
            choices[rows], rts[rows] = drawing.choices, drawing.values
        return encoded.trials, choices, rts, traces


def _hide_outcomes(trials: Any, rows: Indices | slice) -> None:
    """Harmless values, for trials whose lesson is never used."""
    for name in _OUTCOMES.intersection(trials.dtype.names):
        trials[name][rows] = 0
