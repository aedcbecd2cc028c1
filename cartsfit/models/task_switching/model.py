"""The task-switching model: its parameters, its options, and both forms of its trial table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from cartsfit.design.parameters import Parameter
from cartsfit.errors import InputError
from cartsfit.models.base import Columns
from cartsfit.models.chart import Step
from cartsfit.models.race_model import RaceModel
from cartsfit.models.task_switching import chart, derived, kernel
from cartsfit.models.task_switching.features import features
from cartsfit.models.task_switching.kernel import DISTRACTOR, NEITHER, TARGET, practised
from cartsfit.models.task_switching.parameters import PARAMETERS, under_published_priors
from cartsfit.models.task_switching.presentation import SwitchingPresentation
from cartsfit.models.tasks import switching
from cartsfit.models.timed import MAX_RESPONSES, TimedOptions
from cartsfit.spec.priors import Floats
from cartsfit.spec.schema import AnyCase
from cartsfit.trials import Column, Person, Source, Trials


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
    caps_rts = True

    def read_columns(self, source: Source) -> Sequence[Column]:
        self.task = switching.SwitchingTask(source, None, self.planned)
        self.task.counted |= bool(self.options.responses)
        self.responses, self.by_accuracy = self.task.responses, self.task.by_accuracy
        return [*self.task.columns, *self.read_outcomes()]

    def settle(self, trials: Trials) -> None:
        named = len(self.responses)
        if not 2 <= named <= (self.options.responses or MAX_RESPONSES):
            limit = f"options.responses is {self.options.responses}" if self.options.responses else ""
            raise InputError(
                f"the tasks call for {named} responses, but {limit or 'the limits are 2 and 64'}"
            )
        self.task.check(trials)
        one_game = all(len(person.starts) == 2 for person in trials.people)
        practice = self.options.practice or ("none" if one_game else "exponential")
        update = {"practice": practice, "responses": self.options.responses or named}
        self.options = self.options.model_copy(update=update)
        super().settle(trials)
        self.pooling = "none" if self.published else self.pooling
        for person in trials.people:
            if (early := self.games(person) < 0).any():
                problem = f"the game is before options.first_game ({self.options.first_game})"
                raise person.error(int(person.starts[early.argmax()]), "game", problem)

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

    def predictors(self, person: Person) -> Columns:
        described = self.describe(person)
        return {
            "practice": np.repeat(self.games(person), np.diff(person.starts)),
            "switch": described["switch"] == 1,
            "congruent": described["congruent"] == 1,
            "previous_run": np.full(len(person.wanted), self.options.activation == "previous_run"),
        }

    def classes(self, person: Person) -> NDArray[np.int8]:
        calls = self.task.calls(person).values()
        cued, uncued = (called[:, None] == np.arange(self.options.responses) for called in calls)
        return np.select([cued, uncued], [TARGET, DISTRACTOR], NEITHER).astype(np.int8)

    def accuracy(self, person: Person, outcomes: Mapping[str, NDArray[Any]]) -> Floats:
        return self.task.accuracy(person, outcomes)

    def describe(self, person: Person) -> Columns:
        return self.task.describe(person)

    def chart(self, person: Person) -> Sequence[Step]:
        return chart.steps(self.games(person), len(person.wanted), self.options.practice != "none")

    def jumps(self, person: Person) -> Sequence[Mapping[str, Sequence[float]]]:
        """A curve made flat, at a rate from linear to spent at once. The climb then picks its direction."""
        if self.options.practice == "none":
            return ()
        first, last = np.log(np.quantile(self.games(person), [0, 1]) + 3)
        rates = (-last - 2, 0.5 - last, 1.3 - (first + last) / 2, 1 - first, 0.5)
        return [{f"gamma_{curve}": (0.0,), f"delta_{curve}": rates} for curve in "vugh"]

    def features(self, person: Person, values: Mapping[str, Any]) -> Sequence[Any]:
        if self.options.practice == "none":
            return ()
        added = {each.name for each in self.parameters} - {each.name for each in PARAMETERS}  # by a subclass
        return [*features(values, self.games(person)), *(values[name] for name in sorted(added))]

    def ratios(self, person: Person, values: Mapping[str, Floats]) -> dict[str, Floats]:
        return derived.ratios(self, values, self.games(person))

    @classmethod
    def design(cls, rng: np.random.Generator, options: Any, *, segments: int | None) -> Columns:
        games = range(options.first_game, options.first_game + (segments or 60))
        return switching.draw_design(rng, games, options.responses or 4)
