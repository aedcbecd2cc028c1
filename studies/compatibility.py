"""Does this environment take a study from a table to a manuscript, with forked and with spawned workers?

It needs only cartsfit's own requirements, so that it can run on their lowest versions.
"""

import multiprocessing
import platform
import tempfile
import warnings
from pathlib import Path

import pandas as pd

import cartsfit

SPEC = {
    "model": "tcm",
    "options": {"deadline": 2.5},
    "parameters": {"nu": {"formula": "block"}},
    "simulate": {"groups": {"young": 3, "older": 3}, "blocks": 2},
    "sampler": {"chains": 16, "iterations": 60, "burn_in": 30, "max_iterations": 60},
}


def study(folder, start_method):
    multiprocessing.set_start_method(start_method, force=True)
    trials = cartsfit.simulate(SPEC)
    trials.to_csv(folder / "trials.csv", index=False)
    data = {"path": folder / "trials.csv", "accept": list(trials.participant.unique())}
    fit = cartsfit.fit(SPEC | {"data": data, "output": folder / start_method}, jobs=2)
    fit.predict(draws=50)
    fit.sensitivity()
    fit.write_table(folder / f"{start_method}.docx")
    fit.report(jobs=2)
    return cartsfit.load(fit.folder).effects


if __name__ == "__main__":
    warnings.simplefilter("ignore", cartsfit.ConvergenceWarning)
    with tempfile.TemporaryDirectory() as scratch:
        pd.testing.assert_frame_equal(study(Path(scratch), "fork"), study(Path(scratch), "spawn"))
    print(f"Python {platform.python_version()}, pandas {pd.__version__}: fork and spawn agree")
