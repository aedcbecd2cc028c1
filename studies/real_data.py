"""Check the Wiener density and the derived CAR labels against other people's published results.

Usage: python studies/real_data.py FOLDER, where FOLDER holds rr98.csv and rr98_fits.csv (Ratcliff & Rouder's
1998 data and their fits by the R package rtdists) and car_three_people.csv (CAR runs with the task's labels).
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from cartsfit.fitting.study import load_study
from cartsfit.spec.schema import Spec
from cartsfit.spec.validation import validate
from cartsfit.trials import Column

STRENGTH_CUTS = (10.5, 13.5, 16.5, 19.5)
TOLERANCE = 1e-3  # in a total over about 4,000 trials


def tcm_spec(path: Path) -> Spec:
    data, options = {"path": path, "rt_min": 0}, {"contaminant": 0, "deadline": "none"}
    return validate(Spec, {"path": path, "model": "tcm", "data": data, "options": options}, "")


def diffusion_log_likelihood(
    upper: np.ndarray, rt: np.ndarray, v: float, a: float, w: float, t0: float
) -> float:
    """Without memory the TCM is a plain diffusion with drift −ν; an upward drift is its mirror image."""
    if v > 0:
        upper, v, w = ~upper, -v, 1 - w
    items = ["same"] * len(rt)
    table = pa.table({"item_a": items, "item_b": items, "response": np.where(upper, "old", "new"), "rt": rt})
    study = load_study(tcm_spec(Path()), table=table)
    values = dict.fromkeys(study.names, 0.0) | {"tau": 1.0, "nu": -v, "a": a, "w": w, "t0": t0}
    return study.trace(study.people[0], np.array([list(values.values())]))["log_likelihood"].sum()


def rtdists_agrees(folder: Path) -> bool:
    trials = pd.read_csv(folder / "rr98.csv").query("not outlier")
    trials["level"] = np.digitize(trials.strength, STRENGTH_CUTS) + 1
    gaps = []
    for _, fit in pd.read_csv(folder / "rr98_fits.csv").iterrows():
        own = trials[(trials.id == fit.id) & (trials.instruction == fit.instruction)]
        ours = -sum(
            diffusion_log_likelihood(
                (cell.response == "light").to_numpy(),
                cell.rt.to_numpy(),
                fit[f"v_{level}"],
                fit.a,
                fit.z,
                fit.t0,
            )
            for level, cell in own.groupby("level")
        )
        gaps.append(abs(ours - fit.nll))
        print(
            f"{fit.id} {fit.instruction}: −log L {ours:.5f}, rtdists {fit.nll:.5f}, apart by {gaps[-1]:.1e}"
        )
    return len(gaps) == 6 and max(gaps) < TOLERANCE


def car_labels_agree(folder: Path) -> bool:
    labels = [Column("pair_type"), Column("strength"), Column("correct_response")]
    study = load_study(tcm_spec(folder / "car_three_people.csv"), extra=labels)
    wrong = 0
    for person in study.people:
        derived = study.model.describe(person)
        derived["correct_response"] = np.where(derived["intact"], "old", "new")
        for name in (label.name for label in labels):
            wrong += (derived[name] != np.array(person.levels[name])[person.columns[name]]).sum()
    print(
        f"CAR: {wrong} labels differ from the task's in {sum(len(one.rows) for one in study.people)} trials"
    )
    return wrong == 0


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    data_folder = Path(sys.argv[1]).absolute()
    sys.exit(not all([rtdists_agrees(data_folder), car_labels_agree(data_folder)]))
