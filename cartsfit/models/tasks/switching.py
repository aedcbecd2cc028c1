"""The Ebb and Flow game: its sequences, and what each trial in a task-switching sequence is."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartsfit.errors import InputError
from cartsfit.models.tasks.base import CORRECT, NO_CALL, Codes, Task
from cartsfit.models.tasks.labels import SWITCHING_LEVELS
from cartsfit.trials import Column, Person, Source, Trials
from cartsfit.trials.spelling import value_key

TASKS = ("pointing", "moving")
DIRECTIONS = ("left", "right", "up", "down")
FEWEST_TRIALS, MOST_TRIALS = 50, 70
# Of runs of 1 to 10 trials.
RUN_LENGTH_PERCENT = np.array([6.40, 10.58, 13.51, 14.76, 14.33, 12.58, 10.04, 7.30, 4.82, 5.68])
# What the other task calls for, in a table that gives only accuracy.
_CONGRUENCY = {
    **dict.fromkeys(("congruent", "true", "t", "yes", "y", "1"), CORRECT),
    **dict.fromkeys(("incongruent", "false", "f", "no", "n", "0"), 1 - CORRECT),
    "neutral": NO_CALL,
}


class SwitchingTask(Task):
    """Either each task's own column and `response`, or `congruent` and `correct`."""

    segment = "game"
    caps_rts = True
    cells = (("switch", "congruent"),)
    level_labels = SWITCHING_LEVELS

    @staticmethod
    def fits(source: Source) -> bool:
        if not source.has("task") or len(tasks := source.distinct("task")) != 2:
            return False
        is_plain = source.has("stimulus") and source.has("response")
        return all(map(source.has, tasks)) or (
            source.has("congruent") and source.has("correct") and not is_plain
        )

    def __init__(self, source: Source, responses: tuple[str, ...] | None, planned: bool) -> None:
        self.tasks = tasks = source.distinct("task")
        if len(tasks) > 2:
            raise InputError(
                f"column 'task' should name two tasks, but has {', '.join(map(repr, tasks[:8]))}."
                " data.values can merge spellings: {task: {colour: [COLOR, C]}}"
            )
        named = len(tasks) == 2 and all(map(source.has, tasks))
        by_response = named and (source.has("response") or not source.has("correct"))
        self.by_accuracy = not by_response and (
            source.has("correct") or source.has("congruent") or len(tasks) < 2
        )
        if self.by_accuracy:
            if responses:
                raise InputError("options.responses: this table gives only whether each response was correct")
            kinds = source.distinct("congruent") if source.has("congruent") else ()
            neutral = len(kinds) > 2 or "neutral" in map(value_key, kinds)
            design = [Column("congruent", "label" if neutral else "flag")]
        else:
            # "neutral" is a response like any other where somebody gives it, as to a face.
            called, given = (
                source.distinct(*tasks),
                source.distinct("response") if source.has("response") else (),
            )
            unused = {"neutral"} - set(map(value_key, responses or given))
            self.responses = responses or tuple(label for label in called if value_key(label) not in unused)
            levels = (*self.responses, *(label for label in called if value_key(label) in unused))
            design = [Column(task, levels=levels) for task in tasks]
        self.columns = [Column("game", "number", required=False), Column("task"), *design]
        self.counted = self.by_accuracy or bool(responses)  # the spec says how many responses there are

    def check(self, trials: Trials) -> None:
        if not self.counted:
            self._refuse_stray_response(trials)
        for person in trials.people:
            for code, label in enumerate(person.levels.get("congruent", ()) if self.by_accuracy else ()):
                unclear = person.columns["congruent"] == code
                if value_key(label) not in _CONGRUENCY and unclear.any():
                    problem = "is not congruent, incongruent or neutral. data.values can say which it means"
                    raise person.error(int(unclear.argmax()), "congruent", f"{label!r} {problem}")
            if (unanswerable := self.calls(person)["matches"] == NO_CALL).any():
                raise person.error(
                    int(unanswerable.argmax()), "task", "the cued task's own feature is neutral"
                )

    def _refuse_stray_response(self, trials: Trials) -> None:
        """One mistyped cell would add an accumulator to every trial."""
        calls = np.zeros(len(self.responses))
        for person, task in product(trials.people, self.tasks):
            calls += np.bincount(person.columns[task], minlength=len(calls))[: len(calls)]
        rarest = int(calls.argmin())
        if calls[rarest] >= 0.05 * calls.mean():
            return
        for person, task in product(trials.people, self.tasks):
            if (stray := person.columns[task] == rarest).any():
                problem = (
                    f"{self.responses[rarest]!r} is called for only {calls[rarest]:.0f} times. If that is"
                    f" no slip, set options.responses to all {len(calls)}"
                )
                raise person.error(int(stray.argmax()), task, problem)

    def calls(self, person: Person) -> dict[str, Codes]:
        """`distractor` is what the other task calls for."""
        if self.by_accuracy:
            labels, congruent = person.levels.get("congruent", ("0", "1")), person.columns["congruent"]
            meanings = np.array([_CONGRUENCY.get(value_key(label), NO_CALL) for label in labels], np.int8)
            return {"matches": np.full(len(congruent), CORRECT, np.int8), "distractor": meanings[congruent]}
        codes = (person.columns[task] for task in self.tasks)
        first, second = (np.where(each < len(self.responses), each, NO_CALL) for each in codes)
        first_cued = person.columns["task"] == person.levels["task"].index(self.tasks[0])
        return {
            "matches": np.where(first_cued, first, second),
            "distractor": np.where(first_cued, second, first),
        }

    def describe(self, person: Person) -> dict[str, NDArray[Any]]:
        cued, uncued = self.calls(person).values()
        return describe(person, cued == uncued) | {"neutral": (uncued == NO_CALL).astype(np.int64)}


def draw_design(rng: np.random.Generator, games: Sequence[int], responses: int) -> dict[str, NDArray[Any]]:
    """One person's trials in the games with these numbers."""
    lengths = rng.integers(FEWEST_TRIALS, MOST_TRIALS + 1, len(games))
    played = np.arange(MOST_TRIALS) < lengths[:, None]
    game, trial = np.nonzero(played)

    # Runs enough for any game; those that would start after its end fall in a spare last column.
    runs = 1 + rng.choice(RUN_LENGTH_PERCENT.size, played.shape, p=RUN_LENGTH_PERCENT / 100)
    switches = np.zeros((len(games), MOST_TRIALS + 1), dtype=np.int64)
    np.put_along_axis(switches, np.minimum(runs.cumsum(axis=1), MOST_TRIALS), 1, axis=1)
    switches[:, 0] = rng.integers(len(TASKS), size=len(games))
    task = switches.cumsum(axis=1)[game, trial] % len(TASKS)

    pointing = rng.integers(responses, size=trial.size)
    other = (pointing + rng.integers(1, responses, trial.size)) % responses
    moving = np.where(rng.random(trial.size) < 0.5, pointing, other)
    numbered = [f"direction{number + 1}" for number in range(responses)]
    names = np.array(DIRECTIONS if responses <= len(DIRECTIONS) else numbered)
    return {
        "game": np.asarray(games)[game],
        "trial": trial + 1,
        "task": np.array(TASKS)[task],
        "pointing": names[pointing],
        "moving": names[moving],
    }


def describe(person: Person, congruent: NDArray[Any]) -> dict[str, NDArray[Any]]:
    """The design columns of any sequence of cues. A game's first trial starts a run, but is no switch."""
    task = person.columns["task"]
    index = np.arange(task.size)
    game_start = np.repeat(person.starts[:-1], np.diff(person.starts))
    switch = (task != np.roll(task, 1)) & (index != game_start)
    run_start = np.maximum.accumulate(np.where(switch, index, game_start))
    switches_so_far = switch.cumsum()
    return {
        "run": switches_so_far - switches_so_far[game_start] + 1,
        "run_position": index - run_start + 1,
        "switch": switch.astype(np.int64),
        "congruent": np.asarray(congruent, dtype=np.int64),
    }
