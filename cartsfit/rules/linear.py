"""The rules of regressions: a normal outcome, and one that is 0 or 1.

A record stands for `count` trials with the same inputs. It holds their outcomes' `mean` and their `scatter`,
the sum of squares about it.
"""

import math
from typing import Any

import numpy as np

from cartsfit.lanes import LOG_SQRT_2PI, Lanes, exp, inline, log, maximum, splat
from cartsfit.lanes.compiling import borrowing
from cartsfit.rules.draws import Rule
from cartsfit.rules.tally import Out, begin_trial, on_trial, record, score_log


@borrowing
def gaussian(out: Out, trial: int, mean: Lanes, sd: Lanes) -> None:
    begin_trial(out, trial, (mean, sd))
    observed = out.observed[trial]
    if observed.count > 0:
        miss = splat(observed.mean) - mean
        squares = observed.scatter + observed.count * miss * miss
        score_log(out, trial, -0.5 * squares / (sd * sd) - observed.count * (log(sd) + LOG_SQRT_2PI))


@borrowing
def bernoulli(out: Out, trial: int, log_odds: Lanes) -> None:
    begin_trial(out, trial, (log_odds,))
    observed = out.observed[trial]
    if observed.count > 0:
        log_total = maximum(log_odds, 0.0) + log(1.0 + exp(-abs(log_odds)))
        score_log(out, trial, observed.count * (observed.mean * log_odds - log_total))


def linear_regression(p: Any, trials: Any, out: Out) -> None:
    for i in range(len(trials)):
        now = on_trial(p, out, i)
        gaussian(out, i, now[0], now[1])
        record(out, i, (now[0],))


def logistic_regression(p: Any, trials: Any, out: Out) -> None:
    for i in range(len(trials)):
        now = on_trial(p, out, i)
        bernoulli(out, i, now[0])
        record(out, i, (now[0],))


@inline
def draw_gaussian(inputs: Any, classes: Any, rng: np.random.Generator) -> tuple[int, float]:
    return 0, inputs[0] + inputs[1] * rng.standard_normal()


@inline
def draw_bernoulli(inputs: Any, classes: Any, rng: np.random.Generator) -> tuple[int, float]:
    return 0, 1.0 if rng.random() * (1.0 + math.exp(-inputs[0])) < 1.0 else 0.0


GAUSSIAN, BERNOULLI = Rule(2, draw_gaussian), Rule(1, draw_bernoulli)
