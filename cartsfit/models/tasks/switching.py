"""The Ebb and Flow game: its sequences, and what each trial in a task-switching sequence is."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cartsfit.trials import Person

TASKS = ("pointing", "moving")
DIRECTIONS = ("left", "right", "up", "down")
FEWEST_TRIALS, MOST_TRIALS = 50, 70
# Of runs of 1 to 10 trials.
RUN_LENGTH_PERCENT = np.array([6.40, 10.58, 13.51, 14.76, 14.33, 12.58, 10.04, 7.30, 4.82, 5.68])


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
