"""Parameters that change from trial to trial give the likelihood of each trial's own values."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from tests.models import irregular
from tests.models.irregular import as_values, study_of

DIFFUSION = str(Path(__file__).parents[2] / "configs" / "own_models" / "diffusion.py")


@dataclass
class Given:
    parameters: tuple
    table: np.ndarray

    def weights(self, person):
        return self.table


def cases(rng):
    car = study_of("tcm", irregular.car_rows(rng, 0.1, 2.5), deadline=2.5)
    yield car, irregular.tcm_values(rng), ("a", "t0", "nu", "a", "w")
    switching = study_of("task_switching", irregular.switching_rows(rng, list("abc")), deadline=7)
    yield switching, irregular.switching_values(rng), ("alpha", "theta_c", "t0")
    rows = [{"stimulus": str(1 + n % 5), "response": "dark", "rt": 0.5 + n / 50} for n in range(30)]
    values = {f"v_{n}": n - 3.0 for n in range(1, 6)} | {"a": 1.4, "w": 0.4, "t0": 0.2, "contaminant": 0.1}
    yield study_of(DIFFUSION, rows), values, ("v_2", "a", "contaminant")


@pytest.mark.parametrize("case", range(3))
def test_each_trial_has_its_own_values(case):
    rng = np.random.default_rng(case)
    study, values, sloped = list(cases(rng))[case]
    person, base = study.people[0], as_values(study, [values])
    weights, slopes = rng.integers(-1, 2, (len(person.rows), len(sloped))) / 2, rng.normal(size=len(sloped))
    own = base.repeat(len(weights), 0)
    for name, shift in zip(sloped, (weights * slopes).T, strict=True):
        column, link = study.names.index(name), study.link(person, name)
        own[:, column] = link.natural(link.linked(own[:, column]) + shift)
    expected = study.trace(person, own)["log_likelihood"].diagonal()

    model, scored, both = study.model, study.scored(person), np.append(base, slopes)[None]
    model.slopes = Given(sloped, weights)
    assert model.trace(person, scored, both)["log_likelihood"][0] == pytest.approx(expected, nan_ok=True)
    for bind, tolerance in ((model.likelihood, 1e-8), (model.rough_likelihood, 1e-3)):
        total = bind([model.encode(person, scored)] * 2)(
            np.ones(1, int), both.T[None].copy(), np.ones((1, 1), bool)
        )
        assert total == pytest.approx(np.nansum(expected), rel=tolerance)
