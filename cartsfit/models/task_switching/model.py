"""The task-switching model: its parameters, its options, and both forms of its trial table."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from cartsfit.design.parameters import Parameter
from cartsfit.errors import InputError
from cartsfit.models.base import Columns, Flags
from cartsfit.models.chart import Step
from cartsfit.models.race_model import RaceModel
from cartsfit.models.task_switching import chart, derived, kernel
from cartsfit.models.task_switching.kernel import DISTRACTOR, NEITHER, TARGET, practised
from cartsfit.models.task_switching.parameters import PARAMETERS, under_published_priors
from cartsfit.models.task_switching.presentation import SwitchingPresentation
from cartsfit.models.tasks import switching
from cartsfit.models.timed import RT, TimedOptions
from cartsfit.rules.guesses import WINDOW
from cartsfit.spec.priors import Floats
from cartsfit.spec.schema import AnyCase
from cartsfit.trials import Column, Person, Source, Trials
from cartsfit.trials.spelling import value_key

MAX_RESPONSES = 64
NEUTRAL = -1  # the response that a neutral feature calls for
# What the other task calls for, where 0 stands for the correct response.
_CONGRUENCY = {
    **dict.fromkeys(("congruent", "true", "t", "yes", "y", "1"), 0),
    **dict.fromkeys(("incongruent", "false", "f", "no", "n", "0"), 1),
    "neutral": NEUTRAL,
}


class SwitchingOptions(TimedOptions):
    practice: Annotated[Literal["exponential", "none"] | None, AnyCase] = Field(
        None, description="Default: none when everyone has one game."
    )
    first_game: int = Field(1, description="The game at which practice starts.")
    activation: Annotated[Literal["exact", "previous_run"], AnyCase] = "exact"
    responses: int | None = Field(
        None, ge=2, le=MAX_RESPONSES, description="Default: as many as the data name, else 2."
    )


class TaskSwitching(SwitchingPresentation, RaceModel):
    Options = SwitchingOptions
    parameters = PARAMETERS
    segment = "game"
    latent = ("w_cued", "w_uncued")
    cells = (("run_position", "congruent", "practice"), ("post_error",))
    least_pooled = 5
    nanoseconds = 4.0
    drifts = 3
    recursion = staticmethod(kernel.recursion)
    # Named only where the table gives each task's response.
    tasks: tuple[str, ...] = ()
    responses: tuple[str, ...] = ()

    def read_columns(self, source: Source) -> Sequence[Column]:
        common = [Column("game", "number", required=False), Column("task")]
        tasks = source.distinct("task")
        if len(tasks) > 2:
            raise InputError(
                f"column 'task' should name two tasks, but has {', '.join(map(repr, tasks[:8]))}."
                " data.values can merge spellings: {task: {colour: [COLOR, C]}}"
            )
        named = len(tasks) == 2 and all(map(source.has, tasks))
        by_response = named and (source.has("response") or not source.has("correct"))
        if not by_response and (source.has("correct") or source.has("congruent") or len(tasks) < 2):
            kinds = source.distinct("congruent") if source.has("congruent") else ()
            neutral = len(kinds) > 2 or "neutral" in map(value_key, kinds)
            design = [Column("congruent", "label" if neutral else "flag")]
            outcome = Column("correct", "flag", nullable=True)
        else:
            self.tasks, called = tasks, source.distinct(*tasks)
            # "neutral" is a response like any other where somebody gives it, as to a face.
            given = source.distinct("response") if source.has("response") else ()
            unused = {"neutral"} - set(map(value_key, given))
            self.responses = tuple(label for label in called if value_key(label) not in unused)
            levels = (*self.responses, *(label for label in called if value_key(label) in unused))
            design = [Column(task, levels=levels) for task in tasks]
            outcome = Column("response", nullable=True, levels=self.responses)
        return [*common, *design, *(() if self.planned else (RT, outcome))]

    def settle(self, trials: Trials) -> None:
        named = len(self.responses) if self.tasks else 2
        if not 2 <= named <= (self.options.responses or MAX_RESPONSES):
            limit = f"options.responses is {self.options.responses}" if self.options.responses else ""
            raise InputError(
                f"the tasks call for {named} responses, but {limit or 'the limits are 2 and 64'}"
            )
        if self.tasks and not self.options.responses:
            self._refuse_stray_response(trials)
        one_game = all(len(person.starts) == 2 for person in trials.people)
        practice = self.options.practice or ("none" if one_game else "exponential")
        update = {"practice": practice, "responses": self.options.responses or named}
        self.options = self.options.model_copy(update=update)
        super().settle(trials)
        self.pooling = "none" if self.published else self.pooling
        for person in trials.people:
            self._refuse_unclear_stimulus(person)
            if (early := self.games(person) < 0).any():
                problem = f"the game is before options.first_game ({self.options.first_game})"
                raise person.error(int(person.starts[early.argmax()]), "game", problem)

    def settle_timing(self, rt_up_to: float) -> None:
        """With no deadline, guesses are flat and an RT over 5 s counts as 5 s, as Lumosity coded them."""
        super().settle_timing(rt_up_to)
        if not self.deadline and not (self.guesses.tail and rt_up_to < math.inf):
            self.rt_cap, self.guesses = WINDOW, self.guesses._replace(tail=False)
            self.rt_up_to = rt_up_to if rt_up_to < WINDOW - 1e-9 else math.inf  # the cap leaves none beyond

    def _refuse_unclear_stimulus(self, person: Person) -> None:
        for code, label in enumerate(person.levels.get("congruent", ())):
            if value_key(label) not in _CONGRUENCY and (unclear := person.columns["congruent"] == code).any():
                problem = (
                    f"{label!r} is not congruent, incongruent or neutral. data.values can say which it means"
                )
                raise person.error(int(unclear.argmax()), "congruent", problem)
        if (unanswerable := self._called(person)[0] == NEUTRAL).any():
            raise person.error(int(unanswerable.argmax()), "task", "the cued task's own feature is neutral")

    def _refuse_stray_response(self, trials: Trials) -> None:
        """One mistyped cell would add an accumulator to every trial."""
        calls = np.zeros(len(self.responses))
        for person in trials.people:
            calls += sum(
                np.bincount(person.columns[task], minlength=len(calls))[: len(calls)] for task in self.tasks
            )
        rarest = int(calls.argmin())
        if calls[rarest] >= 0.05 * calls.mean():
            return
        for person, task in product(trials.people, self.tasks):
            if (stray := person.columns[task] == rarest).any():
                problem = (
                    f"{self.responses[rarest]!r} is called for only {calls[rarest]:.0f} times. If that is"
                    f" no slip, set options.responses: {len(calls)}"
                )
                raise person.error(int(stray.argmax()), task, problem)

    @property
    def choices(self) -> int:
        return self.options.responses

    def active_parameters(self) -> Sequence[Parameter]:
        dropped = ("gamma_", "delta_") if self.options.practice == "none" else ()
        active = [each for each in super().active_parameters() if not each.name.startswith(dropped)]
        if self.published:
            return [under_published_priors(each) if each in PARAMETERS else each for each in active]
        # The data give only ratios to the noise, and a group's priors could not make up for that.
        noise = 1.0 if self.pooling == "group" else None
        return [replace(each, fixed=noise) if each.name == "sigma" else each for each in active]

    def games(self, person: Person) -> Floats:
        """For each of the person's games, the practice behind it: n - 1."""
        if self.options.practice == "none" or "game" not in person.columns:
            return np.zeros(len(person.starts) - 1)
        return person.columns["game"][person.starts[:-1]] - self.options.first_game

    def curve(self, name: str, values: Mapping[str, Floats], games: Floats) -> Floats:
        """[draw, game]: v, u, log g or log h after so many games of practice."""
        start = 1.0 if name == "v" else values[f"tau_{name}"][:, None]
        if self.options.practice == "none":
            return start + np.zeros((len(values["sigma"]), len(games)))
        return practised(start, values[f"gamma_{name}"][:, None], values[f"delta_{name}"][:, None], games)

    def _called(self, person: Person) -> tuple[NDArray[Any], NDArray[Any]]:
        """The responses that the cued task and the other call for."""
        if not self.tasks:  # responses have no names: 0 stands for the correct one
            labels, congruent = person.levels.get("congruent", ("0", "1")), person.columns["congruent"]
            meanings = np.array([_CONGRUENCY.get(value_key(label), 1) for label in labels], np.int8)
            return np.zeros(len(congruent), np.int8), meanings[congruent]
        codes = (person.columns[task] for task in self.tasks)
        first, second = (np.where(each < len(self.responses), each, NEUTRAL) for each in codes)
        first_cued = person.columns["task"] == person.levels["task"].index(self.tasks[0])
        return np.where(first_cued, first, second), np.where(first_cued, second, first)

    def predictors(self, person: Person) -> Columns:
        described = self.describe(person)
        return {
            "practice": np.repeat(self.games(person), np.diff(person.starts)),
            "switch": described["switch"] == 1,
            "congruent": described["congruent"] == 1,
            "previous_run": np.full(len(person.wanted), self.options.activation == "previous_run"),
        }

    def classes(self, person: Person) -> NDArray[np.int8]:
        cued, uncued = (
            called[:, None] == np.arange(self.options.responses) for called in self._called(person)
        )
        return np.select([cued, uncued], [TARGET, DISTRACTOR], NEITHER).astype(np.int8)

    def answered(self, person: Person) -> Flags:
        if self.tasks:
            return super().answered(person)
        return (person.columns["correct"] >= 0) & (
            person.columns["rt"] > 0
        )  # a timeout is often logged as wrong

    def chosen(self, person: Person) -> Flags:
        responses = np.arange(self.options.responses)
        if self.tasks:
            return person.columns["response"][:, None] == responses
        return person.columns["correct"][:, None] == (responses == 0)

    def outcome(self, person: Person, choices: NDArray[np.int64], values: Floats) -> Columns:
        if self.tasks:
            return super().outcome(person, choices, values)
        return {"correct": np.where(choices < 0, -1, choices == 0).astype(np.int8), "rt": values}

    def accuracy(self, person: Person, outcomes: Mapping[str, NDArray[Any]]) -> Floats:
        correct = outcomes["response"] == self._called(person)[0] if self.tasks else outcomes["correct"]
        silent = (outcomes["response" if self.tasks else "correct"] < 0) | ~(outcomes["rt"] > 0)
        return np.where(silent, np.nan, correct)

    def describe(self, person: Person) -> Columns:
        cued, uncued = self._called(person)
        return switching.describe(person, cued == uncued) | {"neutral": (uncued == NEUTRAL).astype(np.int64)}

    def chart(self, person: Person) -> Sequence[Step]:
        return chart.steps(self.games(person), len(person.wanted), self.options.practice != "none")

    def ratios(self, person: Person, values: Mapping[str, Floats]) -> dict[str, Floats]:
        return derived.ratios(self, values, self.games(person))

    @classmethod
    def design(cls, rng: np.random.Generator, options: Any, *, segments: int | None) -> Columns:
        games = range(options.first_game, options.first_game + (segments or 60))
        return switching.draw_design(rng, games, options.responses or 4)
