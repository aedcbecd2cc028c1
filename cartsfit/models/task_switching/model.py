"""The task-switching model: its parameters, its options, and both forms of its trial table."""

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
from cartsfit.models.race_model import RaceModel, RaceOptions
from cartsfit.models.sequential import RT
from cartsfit.models.task_switching import chart, kernel
from cartsfit.models.task_switching.kernel import DISTRACTOR, NEITHER, TARGET, practised
from cartsfit.models.task_switching.presentation import SwitchingPresentation
from cartsfit.models.tasks import switching
from cartsfit.spec.links import IDENTITY, LOG
from cartsfit.spec.priors import Floats, Prior, parse_prior
from cartsfit.spec.schema import AnyCase
from cartsfit.trials import Column, Person, Source, Trials

MAX_RESPONSES = 64


class SwitchingOptions(RaceOptions):
    practice: Annotated[Literal["exponential", "none"] | None, AnyCase] = Field(
        None, description="Default: none when everyone has one game."
    )
    first_game: int = Field(1, description="The game at which practice starts.")
    activation: Annotated[Literal["exact", "previous_run"], AnyCase] = "exact"
    responses: int | None = Field(
        None, ge=2, le=MAX_RESPONSES, description="Default: as many as the data name, else 2."
    )


def _positive(name: str, prior: str, typical: float, spread: float, *, closed: bool = True) -> Parameter:
    mu = Prior("normal", (round(float(np.log(typical))), 1))
    base = Parameter(name, LOG, mu=mu, prior=parse_prior(prior), natural_normal=True, closed=closed)
    return replace(base, typical=typical, spread=spread)


def _real(name: str, typical: float, spread: float) -> Parameter:
    prior = parse_prior("normal(0, 2)")
    return Parameter(name, IDENTITY, mu=prior, prior=prior, typical=typical, spread=spread)


class TaskSwitching(SwitchingPresentation, RaceModel):
    Options = SwitchingOptions
    parameters = (
        _positive("theta_c", "half_normal(5)", 4.6, 0.15),
        _positive("theta_o", "half_normal(5)", 0.1, 0.5),
        _positive("gamma_v", "uniform(0, 10)", 1.3, 0.1),
        _positive("tau_u", "uniform(0, 10)", 0.35, 0.2),
        _positive("gamma_u", "uniform(0, 10)", 0.3, 0.2),
        _real("tau_g", -0.1, 0.2),
        _real("gamma_g", 0.4, 0.2),
        _real("tau_h", 0.8, 0.4),
        _real("gamma_h", 1.5, 0.4),
        _real("delta_v", -2.5, 0.5),
        _real("delta_u", -2.0, 0.5),
        _real("delta_g", -2.0, 0.5),
        _real("delta_h", -2.0, 0.5),
        _positive("alpha", "half_normal(5)", 2.6, 0.12, closed=False),
        _positive("sigma", "uniform(0, 2)", 1.0, 0.05, closed=False),
        _positive("t0", "uniform(0, 1)", 0.35, 0.15),
    )
    segment = "game"
    latent = ("w_cued", "w_uncued")
    cells = (("run_position", "congruent", "practice"), ("post_error",))
    pooling = "none"
    nanoseconds = 4.0
    drifts = 3
    recursion = staticmethod(kernel.recursion)
    # Named only where the table gives each task's response.
    tasks: tuple[str, ...] = ()
    responses: tuple[str, ...] = ()

    def read_columns(self, source: Source) -> Sequence[Column]:
        common = [
            Column("game", "number", required=False),
            Column("task"),
            RT,
        ]
        tasks = source.distinct("task")
        if len(tasks) > 2:
            raise InputError(
                f"column 'task' should name two tasks, but has {', '.join(map(repr, tasks[:8]))}."
                " data.values can merge spellings: {task: {colour: [COLOR, C]}}"
            )
        by_response = source.has("response") and len(tasks) == 2 and all(map(source.has, tasks))
        if not by_response and (source.has("correct") or source.has("congruent") or len(tasks) < 2):
            return [*common, Column("correct", "flag", nullable=True), Column("congruent", "flag")]
        self.tasks = tasks
        self.responses = source.distinct(*tasks)
        called = [Column(task, levels=self.responses) for task in tasks]
        return [*common, *called, Column("response", nullable=True, levels=self.responses)]

    def settle(self, trials: Trials) -> None:
        super().settle(trials)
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
        for person in trials.people:
            if (early := self.games(person) < 0).any():
                problem = f"the game is before options.first_game ({self.options.first_game})"
                raise person.error(int(person.starts[early.argmax()]), "game", problem)

    def _refuse_stray_response(self, trials: Trials) -> None:
        """One mistyped cell would add an accumulator to every trial."""
        calls = np.zeros(len(self.responses))
        for person in trials.people:
            calls += sum(np.bincount(person.columns[task], minlength=len(calls)) for task in self.tasks)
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

    def active_parameters(self) -> Sequence[Parameter]:
        dropped = ("gamma_", "delta_") if self.options.practice == "none" else ()
        return [parameter for parameter in self.parameters if not parameter.name.startswith(dropped)]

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
            return np.zeros(len(person.wanted), np.int8), 1 - person.columns["congruent"]
        first, second = (person.columns[task] for task in self.tasks)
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
        return person.columns["response" if self.tasks else "correct"] >= 0

    def chosen(self, person: Person) -> Flags:
        responses = np.arange(self.options.responses)
        if self.tasks:
            return person.columns["response"][:, None] == responses
        return person.columns["correct"][:, None] == (responses == 0)

    def outcome(self, response: NDArray[np.int64]) -> Columns:
        return {"response": response} if self.tasks else {"correct": (response == 0).astype(np.int8)}

    def accuracy(self, person: Person, outcomes: Mapping[str, NDArray[Any]]) -> Floats:
        correct = outcomes["response"] == self._called(person)[0] if self.tasks else outcomes["correct"]
        silent = (outcomes["response" if self.tasks else "correct"] < 0) | np.isnan(outcomes["rt"])
        return np.where(silent, np.nan, correct)

    def describe(self, person: Person) -> Columns:
        return switching.describe(person, np.equal(*self._called(person)))

    def chart(self, person: Person) -> Sequence[Step]:
        return chart.steps(self.games(person), len(person.wanted), self.options.practice != "none")

    def ratios(self, person: Person, values: Mapping[str, Floats]) -> dict[str, Floats]:
        scaled = {
            f"{name}_scaled": values[name] / values["sigma"] for name in ("theta_c", "theta_o", "alpha")
        }
        v, u = (self.curve(name, values, self.games(person)) for name in "vu")
        evidence = {
            f"{name}_v_scaled": scaled[f"{name}_scaled"] * v.mean(axis=1) for name in ("theta_c", "theta_o")
        }
        return {**scaled, **evidence, "u_over_v": (u / v).mean(axis=1)}

    @classmethod
    def design(cls, rng: np.random.Generator, options: Any, *, segments: int | None) -> Columns:
        games = range(options.first_game, options.first_game + (segments or 60))
        return switching.draw_design(rng, games, options.responses or 4)
