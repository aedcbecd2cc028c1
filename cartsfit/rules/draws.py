"""Outcomes drawn from a rule's inputs: after the recursion, or inside one that learns from them.

An outcome is a choice and a value: a response and its RT, say. A timeout is -1 and NaN.
"""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cartsfit.lanes import compiled, inline
from cartsfit.rules.guesses import Guesses, draw_guess
from cartsfit.rules.tally import CONTAMINANT, FIRST_INPUT

UNDRAWN = -2  # as a choice


class Rule(NamedTuple):
    inputs: int  # how many values a trial's decision takes
    # (the inputs, the input that each response runs on, rng) -> an outcome. It is exact, with no time steps.
    draw: Callable[[Any, Any, np.random.Generator], tuple[int, float]]


@cache
def _with_guesses(draw: Any) -> Any:
    @inline
    def outcome(slots: Any, classes: Any, guesses: Guesses, rng: np.random.Generator) -> tuple[int, float]:
        if slots[CONTAMINANT] > 0 and rng.random() < slots[CONTAMINANT]:
            choice, value = draw_guess(guesses, rng)
        else:
            choice, value = draw(slots[FIRST_INPUT:], classes, rng)
        return (-1, math.nan) if value > guesses.deadline else (choice, value)

    return outcome


@cache
def draw_after(draw: Any) -> Callable[..., tuple[NDArray[np.int64], NDArray[np.float64]]]:
    """The function from traces[draw, trial, slot] to choices and values, each [draw, trial]."""
    outcome = _with_guesses(draw)

    def draw_all(traces: Any, classes: Any, guesses: Guesses, rng: np.random.Generator) -> Any:
        choices, values = np.empty(traces.shape[:2], np.int64), np.empty(traces.shape[:2])
        for row, trial in np.ndindex(choices.shape):
            choices[row, trial], values[row, trial] = outcome(
                traces[row, trial], classes[trial], guesses, rng
            )
        return choices, values

    return compiled(draw_all, key=draw.__name__)


class Drawing(NamedTuple):
    """One chain's outcomes so far. The arrays have a row for each trial."""

    trials: Any
    slots: Any  # of the trace
    classes: Any
    choices: Any
    values: Any
    guesses: Guesses
    least_seen: int  # the least choice that the recursion may see. Drawing pauses after a lesser one
    rng: np.random.Generator


def draw_inside(draw: Any, feedback: Any, fields: tuple[str, ...], name: str) -> type[Drawing]:
    """A Drawing that shows each outcome to the recursion, in those of `fields` that its trials have."""
    outcome, sees_response, sees_rt = _with_guesses(draw), "response" in fields, "rt" in fields

    def draw_outcome(drawing: Drawing, trial: int) -> None:
        choices = drawing.choices
        if choices[trial] != UNDRAWN or (trial > 0 and choices[trial - 1] < drawing.least_seen):
            return
        choice, value = outcome(drawing.slots[trial], drawing.classes[trial], drawing.guesses, drawing.rng)
        choices[trial], drawing.values[trial] = choice, value
        if choice >= drawing.least_seen:
            if sees_response:
                drawing.trials[trial].response = choice
            if sees_rt:
                drawing.trials[trial].rt = value
            feedback(drawing.trials[trial], drawing.rng)

    draw_outcome.__qualname__ = f"draw_outcome_{name}"
    return type(f"Drawing_{name}", (Drawing,), {"draw_outcome": staticmethod(draw_outcome)})


@inline
def passage_time(rng: np.random.Generator, drift: float) -> float:
    """The time to reach 1 under a drift of 0 or more (Michael, Schucany & Haas 1976)."""
    half_square = 0.5 * rng.standard_normal() ** 2
    shorter = 1.0 / (drift + half_square + math.sqrt(half_square * (half_square + 2.0 * drift)))
    return shorter if rng.random() * (1.0 + drift * shorter) <= 1.0 else 1.0 / (drift * drift * shorter)
