"""The manual's learner: what timeouts teach it, and simulations in which it learns from its own choices."""

import re
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from cartsfit.errors import InputError
from tests import literal
from tests.models.irregular import as_values, study_of

MANUAL = (Path(__file__).parents[2] / "docs" / "own-models.md").read_text()
SOURCE = re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1]
VALUES = {"rate": 0.3, "gain": 2.0, "a": 1.5, "t0": 0.3, "contaminant": 0.05}


@pytest.fixture(scope="module")
def learner(tmp_path_factory):
    path = tmp_path_factory.mktemp("learner") / "learner.py"
    path.write_text(SOURCE)
    return str(path)


def rows_of(responses, rewards, block=25):
    return [
        {"block": index // block, "response": response, "rt": response and 0.8, "reward": reward}
        for index, (response, reward) in enumerate(zip(responses, rewards, strict=True))
    ]


def literal_drifts(responses, rewards, block=25):
    for index, (response, reward) in enumerate(zip(responses, rewards, strict=True)):
        if index % block == 0:
            value = [0.0, 0.0]
        yield VALUES["gain"] * (value[1] - value[0])
        if response >= 0:
            value[response] += VALUES["rate"] * (reward - value[response])


@pytest.mark.parametrize("seed", range(4))
def test_a_timeout_is_scored_and_teaches_nothing(learner, seed):
    rng = np.random.default_rng(seed)
    codes, rewards = rng.integers(-1, 2, 23), rng.integers(0, 2, 23).astype(float)
    codes[:4], codes[4] = -1, 1  # a whole block of timeouts
    responses = [(None, "left", "right")[code + 1] for code in codes]
    study = study_of(learner, rows_of(responses, rewards, 4), deadline=2)
    values = as_values(study, [VALUES])
    traced = study.trace(study.people[0], values)
    drifts = list(literal_drifts(codes, rewards, 4))
    assert traced["drift"][0] == pytest.approx(drifts)
    expected = np.log([
        0.95 * float(literal.wiener_survival(1.7, drift, 1.5, 0.5)) + 0.05 / 3
        if code < 0
        else 0.95 * float(literal.wiener_density(0.5, code, drift, 1.5, 0.5)) + 0.05 / 6
        for code, drift in zip(codes, drifts, strict=True)
    ])  # fmt: skip
    assert traced["log_likelihood"][0] == pytest.approx(expected)
    total = study.model.likelihood([study.encode(study.people[0])])
    assert total(np.zeros(1, int), values.T[None].copy(), np.ones((1, 1), bool)) == pytest.approx(
        expected.sum()
    )


@pytest.mark.parametrize("deadline", ["none", 1.2])
def test_simulated_choices_follow_what_was_learned_from_them(learner, deadline):
    study = study_of(learner, rows_of(["left"] * 50, [0.0] * 50), deadline=deadline, contaminant=0)
    drawn = study.simulate(study.people[0], as_values(study, [VALUES] * 150), np.random.default_rng(0))
    choices, rewards = drawn["response"], drawn["reward"]
    assert (0.1 < (choices < 0).mean() < 0.2) if deadline == 1.2 else (choices >= 0).all()
    assert np.isnan(rewards[choices < 0]).all()
    assert [rewards[choices == code].mean() for code in (0, 1)] == pytest.approx([0.2, 0.8], abs=0.03)
    drifts = np.array([list(literal_drifts(*each)) for each in zip(choices, rewards, strict=True)])
    # From the middle, the side does not depend on the time, so timeouts do not bias it.
    chance, right = expit(drifts * VALUES["a"])[choices >= 0], choices[choices >= 0]
    for some in (chance < 0.6, chance >= 0.6):
        assert abs((right - chance)[some].sum()) < 3.5 * np.sqrt((chance * (1 - chance))[some].sum())


def test_a_learner_that_does_not_say_what_is_feedback_is_not_simulated(tmp_path):
    (tmp_path / "plain.py").write_text(SOURCE.partition("    # Only")[0])
    study = study_of(str(tmp_path / "plain.py"), rows_of(["right"] * 25, [1.0] * 25))
    person, rng = study.people[0], np.random.default_rng(0)
    with pytest.raises(InputError, match="feedback_columns"):
        study.model.twin(person, study.scored(person), as_values(study, [VALUES])[0], rng)
