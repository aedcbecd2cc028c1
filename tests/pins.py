"""What this code draws and scores, pinned to its versions. `python -m tests.pins` writes pins.json again.

Stored results are added to only by code of their own versions, so a pin may change only with its version.
"""

import json
import platform
from pathlib import Path

import numpy as np

from cartsfit.fitting.run import UnitRun
from cartsfit.fitting.study import SAMPLER_VERSION, load_study
from cartsfit.lanes import WIDTH
from cartsfit.posterior import verdict
from cartsfit.spec.loading import load_spec

FILE = Path(__file__).with_name("pins.json")
SPECS = Path(__file__).parent / "batch" / "format_1"  # whose trials never change
SHORT = "sampler={{moves: {}, chains: 16, iterations: 16, burn_in: 8, max_iterations: 16}}"
MODELS = {
    "tcm": ("tcm",),
    "task_switching": ("task_switching",),
    "regression": ("regression",),
    **{name: ("tcm", f"model={name}") for name in ("diffusion", "racing_diffusion", "lba")},
}
RUNS = {
    "a group": ("tcm", SHORT.format("adaptive")),
    "a lone person": ("task_switching", SHORT.format("adaptive")),
    "a group of players": ("task_switching", "pooling=group", SHORT.format("adaptive")),
    "classic moves": ("tcm", SHORT.format("classic")),
}
CPU = f"{platform.machine()}, {WIDTH} lanes"


def study_of(spec, *overrides):
    return load_study(load_spec(SPECS / f"{spec}.yaml", overrides))


def pin_of(case):
    """The version that covers a case, and its numbers."""
    if case in MODELS:
        study = study_of(*MODELS[case])
        values = np.linspace(0.2, 0.3, len(study.names))[None]
        total = np.nansum(study.trace(study.people[0], values)["log_likelihood"])
        return {"version": study.model.version, "numbers": [float(total)]}
    if case in RUNS:
        run = UnitRun(study := study_of(*RUNS[case]))
        while not run.finished:
            run.advance(1)
        means = [float(draws.mean()) for draws in run.result().draws.values()]
        return {"version": study.versions, "numbers": means}
    public = [value for name, value in vars(verdict).items() if name[0].isupper()]
    rules = [value for value in public if isinstance(value, int | float)]
    return {"version": SAMPLER_VERSION, "numbers": rules}


def same(pin, other):
    a, b = pin["numbers"], other["numbers"]
    return len(a) == len(b) and np.allclose(a, b, rtol=1e-5)


CASES = [*MODELS, *RUNS, "convergence rules"]

if __name__ == "__main__":
    old, new = json.loads(FILE.read_text()), {case: pin_of(case) for case in CASES}
    for case in new.keys() & old.keys():
        if old[case]["version"] == new[case]["version"] and not same(old[case], new[case]):
            raise SystemExit(f"{case} has changed: raise SAMPLER_VERSION, or the model's version")
    FILE.write_text(json.dumps({"cpu": CPU, **new}, indent=1) + "\n")
