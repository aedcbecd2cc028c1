"""Irregular trial tables, wide parameter values, and the literal likelihood of a whole table."""

from itertools import groupby
from pathlib import Path

import numpy as np
import pyarrow as pa

from cartsfit.fitting.study import load_study
from cartsfit.spec.schema import Spec
from cartsfit.spec.validation import validate
from tests import literal


def study_of(model, rows, data=(), **options):
    raw = {"path": Path("spec.yaml"), "model": model, "data": {"path": "none", **dict(data)}}
    return load_study(validate(Spec, {**raw, "options": options}, ""), table=pa.Table.from_pylist(rows))


def as_values(study, people):
    return np.array([[person[name] for name in study.names] for person in people])


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def car_rows(rng, timeouts=0.0, slowest=8.0):
    """Items recur any number of times, on either side or on both, in blocks of all lengths."""
    rows = []
    for block, (length, items) in enumerate([(1, 2), (14, 3), (30, 9), (16, 40)]):
        for _ in range(length):
            a, b = rng.integers(items, size=2)
            response = None if rng.random() < timeouts else str(rng.choice(["old", "new"]))
            rt = response and log_uniform(rng, 0.25, slowest)
            rows.append(
                {"block": block, "item_a": f"i{a}", "item_b": f"i{b}", "response": response, "rt": rt}
            )
    return rows


def tcm_values(rng, slowest_t0=1.0):
    values = {name: log_uniform(rng, 0.02, 12) for name in ("lambda", "alpha", "kappa", "gamma", "tau", "nu")}
    return values | {
        "rho": rng.uniform(0.001, 0.999),
        "a": log_uniform(rng, 0.2, 10),
        "w": rng.uniform(0.01, 0.99),
        "t0": rng.uniform(0, slowest_t0),
        "contaminant": log_uniform(rng, 1e-4, 0.5),
    }


def literal_tcm(rows, values, **options):
    blocks = (list(block) for _, block in groupby(rows, lambda row: row["block"]))
    return [trial for block in blocks for trial in literal.tcm(block, values, **options)]


def switching_rows(rng, responses, games=(3, 4, 11, 250), misses=0.1):
    """Runs of all lengths, gaps between games, and RTs on both sides of t0 and of 5 s."""
    rows = []
    for game, length, switching in zip(games, (22, 1, 14, 16), (0.25, 0.5, 0.9, 0.1), strict=False):
        cued = rng.integers(2) if rows else 0
        for trial in range(length):
            cued ^= rng.random() < switching or (not rows and trial == 1) or len(rows) == 1
            # The first trials name every response, so that the table gives their number.
            colour = responses[len(rows)] if len(rows) < len(responses) else str(rng.choice(responses))
            shape = colour if rng.random() < 0.4 else str(rng.choice(responses))
            response = None if rng.random() < misses else str(rng.choice([colour, shape, *responses]))
            stimulus = {"task": ("colour", "shape")[int(cued)], "colour": colour, "shape": shape}
            rt = response and log_uniform(rng, 0.15, 7)
            rows.append({"game": game, **stimulus, "response": response, "rt": rt})
    return rows


def without_responses(rows):
    """The same trials in the table's other form."""
    return [
        {
            **{name: row[name] for name in ("game", "task", "rt")},
            "correct": row["response"] and row["response"] == row[row["task"]],
            "congruent": row["colour"] == row["shape"],
        }
        for row in rows
    ]


def switching_values(rng, slowest_t0=1.0):
    rates = ("tau_g", "gamma_g", "tau_h", "gamma_h", "delta_v", "delta_u", "delta_g", "delta_h")
    return {
        **{name: log_uniform(rng, 0.02, 15) for name in ("theta_c", "theta_o", "alpha")},
        **{name: log_uniform(rng, 0.02, 10) for name in ("gamma_v", "tau_u", "gamma_u")},
        **{name: rng.normal(0, 2) for name in rates},
        "sigma": log_uniform(rng, 0.05, 2),
        "t0": rng.uniform(0, slowest_t0),
        "contaminant": log_uniform(rng, 1e-4, 0.5),
    }


def literal_switching(rows, values, responses, only_correct=False, first_game=1, **options):
    def seen(row):
        cued, uncued = (row["colour"], row["shape"])[:: 1 if row["task"] == "colour" else -1]
        chosen = row["response"] and [row["response"]]
        if only_correct and chosen and chosen != [cued]:
            chosen = [response for response in responses if response != cued]
        return {**row, "cued": cued, "uncued": uncued, "chosen": chosen}

    return [
        trial
        for number, game in groupby(rows, lambda row: row["game"])
        for trial in literal.task_switching(
            [seen(row) for row in game], values, responses, number - first_game + 1, **options
        )
    ]
