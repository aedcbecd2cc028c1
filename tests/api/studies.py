"""A tiny study as a Python user holds it: a dict and a table with the lab's own names and codes."""

import numpy as np
import pandas as pd

SAMPLER = {"chains": 8, "iterations": 60, "burn_in": 20, "max_iterations": 60, "moves": "classic"}
SPEC = {
    "model": "task_switching",
    "pooling": "group",
    "data": {
        "columns": {"participant": "subject", "rt": "rt_ms"},
        "values": {"task": {"colour": [1], "shape": [2]}},
        "rt_unit": "ms",
    },
    "parameters": {"sigma": {"fixed": 1}},
    "sampler": SAMPLER,
}
PEOPLE = {"007": "young", "p2": "young", "p3": "older", "p4": "older"}


def trials(count=40, seed=0):
    rng, size = np.random.default_rng(seed), count * len(PEOPLE)
    columns = {
        "subject": np.repeat(list(PEOPLE), count),
        "group": np.repeat(list(PEOPLE.values()), count),
        "task": 1 + np.cumsum(rng.random(size) < 0.3) % 2,
        "correct": rng.random(size) < 0.9,
        "congruent": rng.random(size) < 0.5,
        "hand": rng.choice(["left", "right"], size),
        "rt_ms": np.round(300 + 1000 * rng.wald(0.5, 3, size)),
    }
    return pd.DataFrame(columns)


def draws_in(folder):
    return [pd.read_parquet(path) for path in sorted(folder.glob("draws/*/*.parquet"))]


def assert_same_draws(folder, other):
    assert draws_in(folder)
    for ours, theirs in zip(draws_in(folder), draws_in(other), strict=True):
        pd.testing.assert_frame_equal(ours, theirs, check_exact=True)
