"""Models that are a recursion over trials, feeding a decision rule."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from cartsfit.design.parameters import Parameter
from cartsfit.errors import InputError
from cartsfit.lanes import WIDTH
from cartsfit.lanes.compiling import INLINE_OPTIONS
from cartsfit.lanes.precision import EXACT, ROUGH, LanesType
from cartsfit.models.base import Columns, Flags, Likelihood, Model
from cartsfit.models.encoding import Encoded, Indices, joined, patterns_of, records
from cartsfit.models.sources import OWN_PREFIX, explaining_mistakes, source_key
from cartsfit.rules.draws import Rule, draw_after, draw_inside
from cartsfit.rules.guesses import Guesses
from cartsfit.rules.kernel import Kernel, build_kernel
from cartsfit.rules.tally import FIRST_INPUT, LOG_LIKELIHOOD
from cartsfit.spec.links import LOGIT
from cartsfit.spec.priors import Floats, parse_prior
from cartsfit.trials import Column, Person

CONTAMINANT = Parameter(
    "contaminant",
    LOGIT,
    mu=parse_prior("normal(-4, 1)"),
    sigma=parse_prior("half_normal(1)"),
    prior=parse_prior("normal(-4, 1.25)"),
    typical=0.02,
    spread=0.5,
)
_NO_TRACE, _NO_ROUGH_TRACE = np.empty((0, 0)), np.empty((0, 0), np.float32)


class SequentialModel(Model):
    columns: Sequence[Column] = ()  # besides the outcomes
    recursion: Any  # a static method (p, trials, out), called for each segment
    segment: str | None = "block"
    rule: Rule
    guesses = Guesses()
    fixed_contaminant = 0.0  # where it is no parameter

    def predictors(self, person: Person) -> Columns:
        """The fields of each trial, as the recursion sees them."""
        return {each.name: person.columns[each.name] for each in self.columns if each.name in person.columns}

    @abstractmethod
    def observe(self, person: Person, scored: Flags) -> Columns:
        """The fields of the rule's record of each outcome. A record of zeros is not scored."""

    @abstractmethod
    def outcome(self, person: Person, choices: NDArray[np.int64], values: Floats) -> Columns:
        """The columns for what the rule drew."""

    def classes(self, person: Person) -> NDArray[np.int8]:
        """[trial, response]: in a race, which of the recursion's drifts that response has."""
        return np.empty((len(person.wanted), 0), np.int8)

    def encode(self, person: Person, scored: Flags) -> Encoded:
        return self._arranged(person, scored)[0]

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
        slots = self._traces(person, scored, values)
        first = FIRST_INPUT + self.rule.inputs
        latent = {name: slots[..., first + index] for index, name in enumerate(self.latent)}
        return {"log_likelihood": slots[..., LOG_LIKELIHOOD], **latent}

    def simulate(self, person: Person, scored: Flags, values: Floats, rng: np.random.Generator) -> Columns:
        return self._draw(person, scored, values, rng)[0]

    def twin(self, person: Person, scored: Flags, values: Floats, rng: np.random.Generator) -> Person:
        outcomes, traces = self._draw(person, scored, values[None], rng)
        drawn = {name: column[0] for name, column in outcomes.items()}
        twin = replace(person, columns={**person.columns, **drawn})
        inputs = slice(FIRST_INPUT, FIRST_INPUT + self.rule.inputs)
        again = self._traces(twin, scored, values[None])
        if not np.allclose(traces[..., inputs], again[..., inputs], equal_nan=True):
            raise InputError(
                f"{self.name}: simulated outcomes would not match the history behind them. A model that"
                " learns from its responses must list `response` in its `columns`, read it after the trial's"
                " decision, and give `feedback_columns` and `feedback` for what the task shows next"
                " (see the manual's page on own models). `predict` still works, trial by trial"
            )
        return twin

    def _draw(
        self, person: Person, scored: Flags, values: Floats, rng: np.random.Generator
    ) -> tuple[Columns, Floats]:
        """Outcomes, and the traces that they were drawn from."""
        traces = self._traces(person, scored, values, score=False)
        drawn = draw_after(self.rule.draw)(traces, self.classes(person), self.guesses, rng)
        return self.outcome(person, *drawn), traces

    def _all_parameters(self) -> tuple[Parameter, ...]:
        """Those that the kernel knows, active or not."""
        return (*self.parameters, CONTAMINANT)

    def _encoded(self, person: Person, scored: Flags) -> Encoded:
        """In the person's own order."""
        with explaining_mistakes(self.name):
            trials = records(self.predictors(person), len(scored))
        weights, patterns = patterns_of(self.slopes.weights(self.formula_rows(person, ())))
        sloped = (each for each in self._all_parameters() if each.name in self.slopes.parameters)
        links = [self.link(person, scored, each) for each in sloped]
        bounds = np.reshape([(link.low, link.high) for link in links], (-1, 2))
        observed = records(self.observe(person, scored), len(scored))
        return Encoded(trials, observed, patterns, person.starts, weights, bounds)

    def _arranged(self, person: Person, scored: Flags) -> tuple[Encoded, Indices | slice]:
        """The trials as the kernel runs them, and where each of the person's lies among them."""
        encoded = self._encoded(person, scored)
        steady = {each.name for each in self._all_parameters() if not each.by_trial}
        if self.segment is not None or steady.isdisjoint(self.slopes.parameters):
            return encoded, slice(None)
        # Trials without an order can be sorted into segments, in each of which no parameter changes.
        rows = np.argsort(encoded.patterns, kind="stable")
        starts = np.searchsorted(encoded.patterns[rows], np.arange(len(encoded.weights) + 1))
        return encoded.take(rows, starts), np.argsort(rows)

    def _traces(self, person: Person, scored: Flags, values: Floats, score: bool = True) -> Floats:
        """[draw, trial, slot]."""
        encoded, places = self._arranged(person, scored)
        if not score:
            encoded = encoded._replace(observed=np.zeros_like(encoded.observed))
        run, lanes = self._bind([encoded]), self._empty_trace(encoded)
        slots = np.empty((len(values), len(scored), lanes.shape[1]))
        for first in range(0, len(values), WIDTH):
            pack = values[first : first + WIDTH]
            run(*as_chains(pack), lanes.reshape(len(lanes), -1))
            slots[first : first + WIDTH] = lanes[places, :, : len(pack)].transpose(2, 0, 1)
        return slots

    def _empty_trace(self, encoded: Encoded) -> Floats:
        return np.full(
            (len(encoded.trials), FIRST_INPUT + self.rule.inputs + len(self.latent), WIDTH), np.nan
        )

    def _bind(self, people: Sequence[Encoded], feedback: Any = None) -> Any:
        """With `feedback`, the function draws outcomes as it goes."""
        names = tuple(parameter.name for parameter in self._all_parameters())
        slope_of = np.array([names.index(name) for name in self.slopes.parameters], np.int64)
        active = [names.index(each.name) for each in self.active_parameters()]  # the others read 0
        constants = np.zeros(len(names) + len(slope_of))
        constants[len(names) - 1] = self.fixed_contaminant
        data = joined(
            people,
            sloped=np.unique(slope_of),
            slope_of=slope_of,
            places=np.array([*active, *range(len(names), len(constants))], np.int64),
            constants=constants,
            latent=len(self.latent),
        )
        inside = feedback and (self.rule.draw, feedback, data.trials.dtype.names)
        source = self.recursion, names, source_key(self.source_digest)

        def run(
            rows: Indices, values: Floats, wanted: Flags, trace: Any = _NO_TRACE, drawing: Any = None
        ) -> Floats:
            """The trace's precision chooses the kernel's."""
            totals = np.full(wanted.shape, -np.inf)
            kernel = _kernel(*source, ROUGH if trace is _NO_ROUGH_TRACE else EXACT, inside)
            with explaining_mistakes(self.name):
                kernel(data, rows, values, wanted, totals, trace, drawing)
            return totals

        return run


def as_chains(values: Floats) -> tuple[Indices, Floats, Flags]:
    """A likelihood's arguments for one person's values[draw, parameter]."""
    return np.zeros(1, np.int64), values.T[None].astype(float, order="C"), np.ones((1, len(values)), bool)


@cache
def _kernel(recursion: Any, names: tuple[str, ...], key: str, lanes: LanesType, inside: Any) -> Kernel:
    drawing = inside and draw_inside(inside[0], _jitable(inside[1]), inside[2], key[:16])
    named = f"{key}{recursion.__module__}{recursion.__qualname__}{inside and inside[2]}"
    return build_kernel(_jitable(recursion), names, lanes, named, drawing)


@cache
def _jitable(function: Any) -> Any:
    # A slip in a user's indexing should be an error, not a wrong number.
    own = function.__module__.startswith(OWN_PREFIX) or not function.__module__.startswith("cartsfit")
    return register_jitable(**INLINE_OPTIONS, boundscheck=own)(function)
