"""Do intervals cover the truth when the data hold timeouts, lapses, guesses, pauses or an RT cut-off?

Each case spoils the same clean trials of 200 people in its own way, and fits them as one group with the
default model. Guesses are uniform, so their form is not the one that the model assumes.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import cartsfit

PEOPLE = 200
MODELS = {
    "tcm": ({"blocks": 1}, ("a", "t0")),
    "task_switching": ({"games": 2}, ("alpha_scaled", "t0")),
}
OPTIONS = {"tcm": {}, "task_switching": {"practice": "none"}}
SAMPLER = {"chains": 32, "iterations": 1500, "burn_in": 400, "stop_early": True}


def timed_out(trials, rows):
    return trials.assign(response=trials.response.mask(rows), rt=trials.rt.mask(rows))


def guessed(trials, share, rng):
    rows = rng.random(len(trials)) < share
    response = rng.choice(trials.response.unique(), len(trials))
    rt = rng.uniform(0.05, 4, len(trials))
    return trials.assign(response=trials.response.mask(rows, response), rt=trials.rt.mask(rows, rt))


def cases(trials, rng):
    """Each one's name, trials, options and data keys."""
    early, late = (round(trials.rt.quantile(share), 2) for share in (0.85, 0.995))
    yield "15% timeouts", timed_out(trials, trials.rt > early), {"deadline": early}, {}
    lapsed = (trials.rt > late) | (rng.random(len(trials)) < 0.01)
    yield "1% of lapses that time out", timed_out(trials, lapsed), {"deadline": late}, {}
    yield "An RT cut-off that 15% exceed", trials, {}, {"score_where": f"rt < {early}"}
    yield "0.5% guesses", guessed(trials, 0.005, rng), {}, {}
    yield "8% guesses", guessed(trials, 0.08, rng), {}, {}
    paused = trials.index.isin(trials.groupby("participant").sample(1, random_state=0).index)
    yield "One RT of 60 s a person", trials.assign(rt=trials.rt.mask(paused, 60)), {}, {}


def main(models):
    for model in models:
        length, names = MODELS[model]
        simulate = {**length, "groups": {"all": PEOPLE}}
        clean = {"model": model, "options": {**OPTIONS[model], "contaminant": 0}, "simulate": simulate}
        trials, truth = cartsfit.simulate(clean, truth=True)
        truth = truth.set_index("participant")
        truth["alpha_scaled"] = truth["alpha"] / truth.get("sigma", 1)
        for name, table, options, data in cases(trials, np.random.default_rng(0)):
            with tempfile.TemporaryDirectory() as folder:
                spec = {
                    "model": model,
                    "data": {**data, "accept": list(truth.index)},  # some are at chance, and belong here
                    "options": OPTIONS[model] | options,
                    "sampler": SAMPLER,
                    "output": Path(folder),
                }
                fit = cartsfit.fit(spec, data=table)
                people = fit.summary.query("level == 'participant'").set_index(["parameter", "participant"])
                found = {each: pd.concat([people.loc[each], truth[each]], axis=1) for each in names}
                covered = {
                    each: rows[each].between(rows.hpd_low, rows.hpd_high).mean()
                    for each, rows in found.items()
                }
                shares = ", ".join(f"{each} {share:.1%}" for each, share in covered.items())
                print(f"{model} | {name} | {shares} | converged: {fit.converged}", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:] or MODELS)
