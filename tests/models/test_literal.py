"""Each trial's log likelihood and latent states against the literal reading of the equations."""

import itertools

import numpy as np
import pytest
from hddm_wfpt import wfpt
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.integrate import quad

from cartsfit.errors import InputError
from tests import literal
from tests.models import irregular
from tests.models.irregular import as_values, study_of

PEOPLE = 6


def assert_agrees(study, people, reading):
    traced = study.trace(study.people[0], as_values(study, people))
    for index, values in enumerate(people):
        expected = reading(values)
        for name, got in traced.items():
            wanted = [trial[name] for trial in expected]
            assert got[index] == pytest.approx(wanted, rel=1e-7, abs=1e-7, nan_ok=True), (name, values)


@pytest.mark.parametrize("deadline", [None, 2.5])
@pytest.mark.parametrize("contaminant", [0, 0.02, "estimate"])
@pytest.mark.parametrize("rt_min", [0, 0.35])
def test_tcm(deadline, contaminant, rt_min):
    rng = np.random.default_rng([bool(deadline), len(str(contaminant)), int(100 * rt_min)])
    rows = irregular.car_rows(rng, timeouts=0.15, slowest=deadline or 8)
    study = study_of("tcm", rows, {"rt_min": rt_min}, contaminant=contaminant, deadline=deadline or "none")
    people = [irregular.tcm_values(rng, 1 if contaminant else 0.25) for _ in range(PEOPLE)]
    people[0]["kappa"], people[1]["kappa"] = 0, 1
    options = {"contaminant": contaminant, "deadline": deadline, "rt_min": rt_min}
    assert_agrees(study, people, lambda values: irregular.literal_tcm(rows, values, **options))


@pytest.mark.parametrize("only_correct", [False, True])
@pytest.mark.parametrize("count", [2, 3, 4, 7])
@pytest.mark.parametrize(
    "options",
    [
        {"deadline": "none"},
        {"deadline": 7},
        {"activation": "previous_run", "first_game": 3, "contaminant": 0.05, "deadline": "none"},
        {"practice": "none", "contaminant": 0, "deadline": 7},
    ],
    ids=str,
)
def test_task_switching(only_correct, count, options):
    rng = np.random.default_rng([only_correct, count, *map(len, options)])
    responses = list("abcdefg"[:count])
    rows = irregular.switching_rows(rng, responses)
    if only_correct:
        study = study_of("task_switching", irregular.without_responses(rows), responses=count, **options)
    else:
        study = study_of("task_switching", rows, **options)
    contaminant = options.get("contaminant", "estimate")
    people = [irregular.switching_values(rng, 1 if contaminant else 0.15) for _ in range(PEOPLE // 2)]
    reading = {
        "only_correct": only_correct,
        "first_game": options.get("first_game", 1),
        "previous_run": "activation" in options,
        "practice": "practice" not in options,
        "contaminant": contaminant,
        "deadline": None if options["deadline"] == "none" else options["deadline"],
    }
    assert_agrees(study, people, lambda p: irregular.literal_switching(rows, p, responses, **reading))


@settings(max_examples=25)
@given(st.lists(st.tuples(*[st.sampled_from("abcdef")] * 2), min_size=1, max_size=20), st.integers(0, 999))
def test_tcm_on_any_sequence(pairs, seed):
    rows = [{"block": 1, "item_a": a, "item_b": b, "response": "old", "rt": 1.2} for a, b in pairs]
    values = irregular.tcm_values(np.random.default_rng(seed))
    assert_agrees(study_of("tcm", rows), [values], lambda values: irregular.literal_tcm(rows, values))


def test_unscored_trials_stay_in_the_history():
    rng = np.random.default_rng(3)
    rows = [row | {"fair": bool(rng.random() < 0.7)} for row in irregular.car_rows(rng)]

    def reading(values):
        trials = irregular.literal_tcm(rows, values)
        unscored = {"log_likelihood": np.nan}
        return [t if row["fair"] else t | unscored for t, row in zip(trials, rows, strict=True)]

    assert_agrees(study_of("tcm", rows, {"score_where": "fair"}), [irregular.tcm_values(rng)], reading)


@pytest.mark.parametrize("condition", ["rt < 2", "rt <= 2 or missing(rt)"])
@pytest.mark.parametrize("contaminant", [0, 0.05, "estimate"])
@pytest.mark.parametrize("deadline", [None, 8])
def test_an_upper_bound_on_rt_censors(condition, contaminant, deadline):
    rng, data = np.random.default_rng(8), {"score_where": condition}
    options = {"contaminant": contaminant, "deadline": deadline}
    rows, values = irregular.car_rows(rng, timeouts=0.1), irregular.tcm_values(rng, 0.25)
    study = study_of("tcm", rows, data, **options)
    assert_agrees(study, [values], lambda p: irregular.literal_tcm(rows, p, rt_max=2, **options))
    games, values = irregular.switching_rows(rng, list("abc")), irregular.switching_values(rng, 0.15)
    study = study_of("task_switching", games, data, **options)
    assert_agrees(
        study, [values], lambda p: irregular.literal_switching(games, p, list("abc"), rt_max=2, **options)
    )


@pytest.mark.parametrize("only_correct", [False, True])
def test_a_neutral_feature_calls_for_no_response(only_correct):
    rng, responses = np.random.default_rng(9), list("abc")
    rows = irregular.switching_rows(rng, responses, misses=0)
    for row in rows[5::3]:
        row["shape" if row["task"] == "colour" else "colour"] = "Neutral"
    table = irregular.without_responses(rows) if only_correct else rows
    for row, full in zip(table if only_correct else (), rows, strict=False):
        row["congruent"] = "Neutral" if "Neutral" in full.values() else str(int(row["congruent"]))
    study, values = study_of("task_switching", table, responses=3), irregular.switching_values(rng)
    assert_agrees(study, [values], lambda p: irregular.literal_switching(rows, p, responses, only_correct))


@pytest.mark.parametrize("only_correct", [False, True])
def test_missing_responses_need_a_deadline(only_correct):
    rows = irregular.switching_rows(np.random.default_rng(9), list("ab"))
    with pytest.raises(InputError, match=r"row \d+.*options.deadline"):
        study_of("task_switching", irregular.without_responses(rows) if only_correct else rows)


def totals(study, bind, values):
    wanted = np.ones((1, len(values)), bool)
    return bind([study.encode(study.people[0])])(np.zeros(1, np.int64), values.T[None].copy(), wanted)[0]


@pytest.mark.parametrize("model", ["tcm", "task_switching"])
@pytest.mark.parametrize("contaminant", [0, 0.02, "estimate"])
def test_the_samplers_total_is_the_sum_over_trials(model, contaminant):
    rng = np.random.default_rng(4)
    if model == "tcm":
        rows, draw = irregular.car_rows(rng), irregular.tcm_values
    else:
        rows, draw = irregular.switching_rows(rng, list("abcd")), irregular.switching_values
    study = study_of(model, rows, contaminant=contaminant, deadline=8)
    person, values = study.people[0], as_values(study, [draw(rng, 0.15) for _ in range(37)])
    expected = np.nansum(study.trace(person, values)["log_likelihood"], 1)
    assert totals(study, study.model.likelihood, values) == pytest.approx(expected, rel=1e-9)
    # The median, since a large learning rate makes the TCM chaotic.
    rough = totals(study, study.model.rough_likelihood, values)
    assert 0 < np.median(np.abs(rough / expected - 1)) < 1e-5
    assert rough[5] == totals(study, study.model.rough_likelihood, values[5:6])[0]


def assert_finite_at_corners(study, extremes):
    corners = np.array(list(itertools.product(*(extremes[name] for name in study.names))), dtype=float)
    person = study.people[0]
    log_likelihood = study.trace(person, corners)["log_likelihood"][:, study.scored(person)]
    faulty = ~np.isfinite(log_likelihood).all(axis=1)
    assert not faulty.any(), dict(zip(study.names, corners[faulty][0], strict=True))
    assert np.isfinite(totals(study, study.model.rough_likelihood, corners)).all()


@pytest.mark.parametrize("contaminant", [0, 0.02, "estimate"])
def test_tcm_is_finite_at_extremes(contaminant):
    rows = irregular.car_rows(np.random.default_rng(5), timeouts=0.2, slowest=2.5)
    extremes = dict.fromkeys(("lambda", "alpha", "kappa", "gamma", "nu"), (0, 1e6)) | {
        "rho": (0, 0.5, 1),
        "tau": (1e-12, 1e12),
        "a": (1e-6, 1, 1e6),
        "w": (1e-12, 0.5, 1 - 1e-12),
        "t0": (0, 1.5 if contaminant else 0.35),
        "contaminant": (1e-26, 1 - 1e-12),
    }
    assert_finite_at_corners(study_of("tcm", rows, contaminant=contaminant, deadline=2.5), extremes)


@pytest.mark.parametrize("contaminant", [0, 0.05, "estimate"])
@pytest.mark.parametrize("activation", ["exact", "previous_run"])
def test_task_switching_is_finite_at_extremes(contaminant, activation):
    rows = irregular.switching_rows(np.random.default_rng(6), list("abcd"))
    extremes = {
        **dict.fromkeys(("theta_c", "theta_o"), (0, 1e3)),
        **dict.fromkeys(("gamma_v", "tau_u", "gamma_u"), (0, 10)),
        **dict.fromkeys(("tau_g", "gamma_g", "tau_h", "gamma_h", "delta_v", "delta_g"), (-30, 30)),
        **dict.fromkeys(("delta_u", "delta_h"), (0,)),
        "alpha": (1e-9, 1e3),
        "sigma": (1e-9, 2),
        "t0": (0, 1 if contaminant else 0.15),
        "contaminant": (1e-26,),
    }
    study = study_of("task_switching", rows, contaminant=contaminant, activation=activation, deadline=7)
    assert_finite_at_corners(study, extremes)


def test_the_wiener_density_is_hddms():
    rng = np.random.default_rng(7)
    rows = irregular.car_rows(rng, slowest=3)
    study = study_of("tcm", rows, {"rt_min": 0}, contaminant=0)
    for _ in range(20):
        p = irregular.tcm_values(rng, 0.2) | {"alpha": 0.5, "a": rng.uniform(0.8, 2)}
        traced = study.trace(study.people[0], as_values(study, [p]))
        for row, drift, got in zip(rows, traced["drift"][0], traced["log_likelihood"][0], strict=True):
            signed = np.array([row["rt"] if row["response"] == "old" else -row["rt"]])
            density = wfpt.pdf_array(signed, drift, 0, p["a"], p["w"], 0, p["t0"], 0, err=1e-18)[0]
            assert np.exp(got) == pytest.approx(density, rel=1e-7, abs=1e-300)


@pytest.mark.parametrize(("v", "a", "w"), [(1.5, 2, 0.3), (-4, 5, 0.9), (0, 0.7, 0.5)])
def test_the_literal_survival_is_what_the_literal_densities_leave(v, a, w):
    passed = sum(quad(lambda t, up=up: literal.wiener_density(t, up, v, a, w), 0, 0.8)[0] for up in (0, 1))
    assert float(literal.wiener_survival(0.8, v, a, w)) == pytest.approx(1 - passed, abs=1e-8)
