"""What the standard models make of a spec and a table."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hddm_wfpt import wfpt
from scipy import stats

from cartsfit.errors import InputError
from cartsfit.fitting.study import load_study
from cartsfit.spec.loading import load_spec
from tests.cli.samples import SAMPLES, run
from tests.models import readings
from tests.models.test_cookbook import TINY

MODELS = ("diffusion", "racing_diffusion", "lba")
COLOURS = ["blue", "green", "red"]
EXAMPLES = Path(__file__).parents[2] / "configs" / "own_models"


def study_of(folder, trials, model, options=None, **keys):
    pd.DataFrame(trials).to_csv(folder / "trials.csv", index=False)
    data = {"path": "trials.csv", **keys.pop("data", {})}
    spec = {"model": model, "data": data, "options": {"contaminant": 0, **(options or {})}, **keys}
    (folder / "spec.yaml").write_text(yaml.safe_dump(spec))
    return load_study(load_spec(folder / "spec.yaml"))


def log_likelihoods(study, values):
    row = [values.get(each.name, each.fixed) for each in study.parameters]
    return study.trace(study.people[0], np.array([row], float))["log_likelihood"][0]


def race(rt, winner, drifts, thresholds, t0s):
    """By SciPy's inverse Gaussian. With no winner, the chance that none has arrived."""
    walds = [
        stats.invgauss(1 / (b * v), loc=t0, scale=b * b) for v, b, t0 in np.broadcast(drifts, thresholds, t0s)
    ]
    return sum(each.logpdf(rt) if n == winner else each.logsf(rt) for n, each in enumerate(walds))


def centred(values):
    return values - np.mean(values)


@pytest.mark.parametrize("own_t0", [False, True])
def test_a_races_formulas_tell_its_accumulators_apart(tmp_path, own_t0):
    rng, count = np.random.default_rng(1), 30
    stimulus, response, load = rng.integers(3, size=count), rng.integers(-1, 3, count), rng.random(count)
    rt = rng.uniform(0.4, 1.5, count)
    trials = {"stimulus": np.array(COLOURS)[stimulus], "response": np.array([*COLOURS, ""])[response]}
    parameters = {"v": {"formula": "matches + matches:load"}, "B": {"formula": "accumulator"}}
    parameters |= {"t0": {"formula": "matches"}} if own_t0 else {}
    study = study_of(
        tmp_path,
        trials | {"load": load, "rt": rt},
        "racing_diffusion",
        {"deadline": 2},
        parameters=parameters,
    )
    values = {"v": 1.5, "B": 1.1, "t0": 0.2, "v:matches": 0.9, "v:matches:load": -0.5, "t0:matches": -0.3}
    values |= {"B:accumulator[T.green]": 0.2, "B:accumulator[T.red]": -0.4}

    matches = stimulus[:, None] == np.arange(3)
    drifts = 1.5 * np.exp(centred(matches * (0.9 - 0.5 * load[:, None])))
    thresholds = 1.1 * np.exp(centred(np.array([0, 0.2, -0.4])))
    t0s = 0.2 * np.exp(centred(-0.3 * own_t0 * matches))
    times = np.where(response < 0, 2, rt)
    expected = [race(times[n], response[n], drifts[n], thresholds, t0s[n]) for n in range(count)]
    np.testing.assert_allclose(log_likelihoods(study, values), expected, atol=1e-7)


def test_a_switching_table_says_which_response_each_task_calls_for(tmp_path):
    trials = pd.read_csv(SAMPLES / "switching.csv")[:40]
    formula = {"v": {"formula": "matches + distractor + switch"}}
    study = study_of(tmp_path, trials, "racing_diffusion", parameters=formula)
    values = {"v": 1.0, "B": 1.3, "t0": 0.1, "v:matches": 1.5, "v:distractor": 0.4, "v:switch": -0.2}

    responses, moving = np.array(["down", "left", "right", "up"]), trials.task == "moving"
    cued, other = (np.where(each, trials.moving, trials.pointing)[:, None] for each in (moving, ~moving))
    switch = (moving != moving.shift(fill_value=moving[0])).to_numpy()[:, None]
    drifts = np.exp(centred(1.5 * (cued == responses) + 0.4 * (other == responses) - 0.2 * switch))
    winners = np.searchsorted(responses, trials.response)
    expected = [race(*each, 1.3, 0.1) for each in zip(trials.rt, winners, drifts, strict=True)]
    np.testing.assert_allclose(log_likelihoods(study, values), expected, atol=1e-7)


def test_a_car_tables_stimulus_is_whether_the_pair_was_shown_before(tmp_path):
    trials = {"item_a": list("acaa"), "item_b": list("bdbd"), "response": ["new", "old"] * 2, "rt": 0.8}
    study = study_of(tmp_path, trials, "diffusion", parameters={"v": {"formula": "stimulus"}})
    found = log_likelihoods(study, {"v": 0, "a": 1.5, "w": 0.4, "t0": 0.3, "v:stimulus[T.old]": 2})
    expected = [
        wfpt.full_pdf(rt, v, 0, 1.5, 0.4, 0, 0.3, 0, 1e-12)
        for rt, v in zip([-0.8, 0.8] * 2, centred(np.array([0, 0, 2, 0])), strict=True)
    ]
    np.testing.assert_allclose(found, np.log(expected), atol=1e-7)


TWO = {"stimulus": ["l", "r"] * 4, "response": ["l", "r", "r", "r"] * 2, "rt": np.linspace(0.4, 1, 8)}
PEOPLE = TWO | {"participant": list("aabbccdd"), "age": np.repeat([20, 35, 50, 70], 2)}


def test_the_top_level_formula_adds_to_matches(tmp_path):
    formulas = study_of(tmp_path, PEOPLE, "lba", formula="age").design.formulas
    assert formulas == {"v": "matches + age", "B": "age", "A": "age", "t0": "age"}


@pytest.mark.parametrize(
    ("model", "free"),
    [("diffusion", "v a w t0"), ("racing_diffusion", "v B t0 v:matches"), ("lba", "v B A t0 v:matches")],
)
def test_what_is_free_by_default(tmp_path, model, free):
    assert [each.name for each in study_of(tmp_path, TWO, model).free] == free.split()


@pytest.mark.parametrize("written", [{"formula": 1}, {"mu": "normal(0, 1)"}, {"prior": "half_normal(1)"}])
def test_a_formula_or_a_prior_frees_a_variability(tmp_path, written):
    study = study_of(tmp_path, PEOPLE, "diffusion", parameters={"sv": written})
    assert [each.name for each in study.free] == ["v", "a", "w", "t0", "sv"]


@pytest.mark.parametrize(
    ("formula", "columns", "advice"),
    [
        (1, {}, "term stimulus"),
        ("difficulty", {}, "term stimulus"),
        (1, {"stimulus": None}, "response: null"),
        ("stimulus", {}, None),
        ("evidence", {}, None),
        (1, {"response": None}, None),
        (1, {"correct": "response", "response": None}, None),
    ],
)
def test_a_drift_that_ignores_the_stimulus_is_pointed_out(tmp_path, formula, columns, advice):
    trials = TWO | {
        "difficulty": [1, 1, 2, 2] * 2,
        "evidence": [-1, 2, -3, 1] * 2,
        "correct": [1, 1, 0, 1] * 2,
    }
    trials |= {"response": trials["correct"]} if "correct" in columns else {}
    study_of(tmp_path, trials, "diffusion", data={"columns": columns}, parameters={"v": {"formula": formula}})
    notes = run("check", tmp_path / "spec.yaml").stderr
    assert advice in notes if advice else "ignores" not in notes


@pytest.mark.parametrize(
    ("model", "changes", "keys", "message"),
    [
        (
            "diffusion",
            {"stimulus": COLOURS * 2 + ["red"] * 2, "response": COLOURS * 2 + ["red"] * 2},
            {},
            "lba",
        ),
        ("lba", {"stimulus": ["dim", "bright"] * 4}, {}, "formula: accumulator"),
        ("lba", {"response": ["l", "r", "r", "late"] * 2}, {}, "no stimulus calls for the response 'late'"),
        ("diffusion", {}, {"parameters": {"v": {"formula": "matches"}}}, "matches"),
        ("diffusion", {}, {"options": {"responses": ["l", "x"]}}, "row 3"),
        ("diffusion", {}, {"options": {"responses": ["l", "L"]}}, "different labels"),
        ("diffusion", {"response": ["l", "r", "", "r"] * 2}, {}, "options.deadline"),
    ],
)
def test_mistakes_are_named(tmp_path, model, changes, keys, message):
    with pytest.raises(InputError, match=message):
        study_of(tmp_path, TWO | changes, model, **keys)


@pytest.mark.parametrize("model", MODELS)
def test_every_command(tmp_path, model):
    spec, results = tmp_path / "spec.yaml", tmp_path / "results" / "spec"
    spec.write_text(
        f"model: {model}\ndata: {{path: trials.csv}}\noptions: {{deadline: 1}}\nsampler: {TINY}\n"
        f"parameters: {{v: {{formula: {'stimulus' if model == 'diffusion' else 'matches'}}}}}\n"
        "simulate: {groups: {all: 2}, blocks: 1}"
    )
    run("simulate", spec, "-o", tmp_path / "trials.csv")
    run("check", spec)
    run("fit", spec, "--allow-unconverged", "--jobs", 1)
    run("evaluate", spec, "-o", tmp_path / "scores.csv", "--params", tmp_path / "trials_truth.csv")
    assert np.isfinite(pd.read_csv(tmp_path / "scores.csv")["log_likelihood"]).all()
    for command in (["predict", "--draws", 40], ["compare"], ["recover", "-n", 1]):
        run(command[0], spec, *command[1:], "--jobs", 1)
    statistics = set(pd.read_parquet(results / "predictions.parquet")["statistic"])
    assert {"accuracy", "no_response", "rt_q50_correct", "rt_q50_error"} <= statistics
    assert {"v", "t0", "v_mu"} <= set(pd.read_parquet(results / "recovery.parquet")["parameter"])
    if model == "lba":
        run("report", spec, "--jobs", 1)
        assert "linear ballistic accumulator" in (results / "report.html").read_text()


OWN = """\
from cartsfit.models import *

class Mine({base}):
    responses = ("l", "r")
    parameters = (Parameter("v"),)

    @staticmethod
    def recursion(p, trials, out):
        {calls}
"""


def test_own_models_can_call_every_rule(tmp_path):
    def found(base, *calls):
        (tmp_path / "mine.py").write_text(OWN.format(base=base, calls="; ".join(calls)))
        trials = {"response": ["r"] * len(calls), "rt": 0.7}
        return np.exp(log_likelihoods(study_of(tmp_path, trials, "mine.py"), {"v": 1.2}))

    assert found("WienerModel", "diffusion(out, 0, p.v, 1.4, 0.4, 0.2, 0.9, 0.3, 0.1)") == pytest.approx(
        [readings.diffusion_density(True, 0.7, 1.2, 1.4, 0.4, 0.2, 0.9, 0.3, 0.1)], rel=1e-4
    )
    calls = (
        "lba(out, 0, (0.5, p.v), 1, (1, 0.8), 0.6, 0.2)",
        "racing_diffusion(out, 1, (0.5, p.v), 1, 0.6, 0.2)",
    )
    expected = [
        readings.ballistic(0.5, 0.5, 1, 1, 0.6)[1] * readings.ballistic(0.5, 1.2, 1, 0.8, 0.6)[0],
        readings.wald(0.5, 0.5, 1, 0.6)[1] * readings.wald(0.5, 1.2, 1, 0.6)[0],
    ]
    assert found("RaceModel", *calls) == pytest.approx(list(map(float, expected)), rel=1e-6)


def test_the_learning_diffusion_follows_its_equations(tmp_path):
    for ending in ("py", "yaml"):
        shutil.copy(EXAMPLES / f"learning_diffusion.{ending}", tmp_path)
    spec, path = tmp_path / "learning_diffusion.yaml", tmp_path / "results" / "learning.csv"
    run("simulate", spec, "-o", path)
    trials = pd.read_csv(path).dropna()
    better = trials.response == "better"
    assert better.mean() > 0.6
    assert trials.reward[better].groupby(trials.pair).mean().tolist() == pytest.approx(
        [0.8, 0.7, 0.6], abs=0.06
    )

    study = load_study(load_spec(spec, ["options.contaminant=0"]))
    found = log_likelihoods(study, {"rate_gain": 0.3, "rate_loss": 0.1, "scale": 2, "a": 1.6, "t0": 0.001})
    value = {(pair, response): 0.5 for pair in set(trials.pair) for response in ("worse", "better")}
    for row in trials.query("participant == 's01' and block == 1").itertuples():
        drift = 2 * (value[row.pair, "better"] - value[row.pair, "worse"])
        signed = row.rt if row.response == "better" else -row.rt
        assert np.exp(found[row.Index]) == pytest.approx(
            wfpt.full_pdf(signed, drift, 0, 1.6, 0.5, 0, 0.001, 0, 1e-12)
        )
        error = row.reward - value[row.pair, row.response]
        value[row.pair, row.response] += (0.3 if error > 0 else 0.1) * error
