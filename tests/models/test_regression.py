from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from cartsfit.errors import InputError
from cartsfit.fitting.run import UnitRun
from cartsfit.fitting.study import load_study
from cartsfit.models.tasks import car as design
from cartsfit.spec.schema import ParameterSpec, SamplerSpec
from tests.models.irregular import study_of


def plain_rows(seed=1, size=60):
    rng = np.random.default_rng(seed)
    return [
        {
            "participant": "ab"[index % 2],
            "kind": ("near", "far", "mid")[index % 3],
            "level": float(rng.integers(3)),
            "x": rng.normal(index % 2),
            "flag": bool(rng.integers(2)),
            "correct": int(rng.integers(2)),
            "rt": rng.uniform(0.2, 2),
        }
        for index in range(size)
    ]


def car_rows(people=2):
    rng = np.random.default_rng(2)
    return [
        {
            "participant": f"s{person}",
            **{name: value.item() for name, value in zip(trials, row, strict=True)},
            "response": str(rng.choice(["old", "new"])),
            "rt": rng.uniform(0.25, 2),
        }
        for person in range(people)
        for trials in [design.draw_design(rng, 2)]
        for row in zip(*trials.values(), strict=True)
    ]


def published(study, rows):
    spec = study.spec.model_copy(update={"priors": "published", "pooling": "none"})
    return load_study(spec, table=pa.Table.from_pylist(rows))


def column(rows, name, participant="a"):
    return np.array([row[name] for row in rows if row["participant"] == participant])


def totals(study, values):
    likelihood = study.model.likelihood([study.encode(person) for person in study.people])
    stacked = np.repeat(values.T[None], len(study.people), 0).copy()
    return likelihood(np.arange(len(stacked)), stacked, np.ones((len(stacked), len(values)), bool))


@given(st.integers(0, 10_000), st.sampled_from([1, 17, 40]), st.sampled_from([0.1, 3, 300]))
def test_the_logistic_likelihood_is_scipys(seed, chains, size):
    rows = plain_rows(seed)
    study = study_of("regression", rows, formula="correct ~ level * flag")
    assert study.names == ("Intercept", "level", "flag", "level:flag")
    values = np.random.default_rng(seed).normal(0, size, (chains, 4))
    level, flag, correct = (column(rows, name) for name in ("level", "flag", "correct"))
    expected = special.log_expit(values @ [level * 0 + 1, level, flag, level * flag] * (2 * correct - 1))
    assert study.trace(study.people[0], values)["log_likelihood"] == pytest.approx(expected, abs=1e-9)
    assert totals(study, values)[0] == pytest.approx(expected.sum(1), rel=1e-9)


def test_the_linear_likelihood_is_scipys_and_centring_is_over_everyone():
    rows = plain_rows()
    study = study_of("regression", rows, formula="log1p(rt) ~ center(x) + kind")
    assert study.names == ("residual_sd", "Intercept", "center(x)", "kind[T.mid]", "kind[T.near]")
    values = np.random.default_rng(1).uniform(0.1, 2, (20, 5))
    x, kind, rt = (column(rows, name, "b") for name in ("x", "kind", "rt"))
    mean = values[:, 1:] @ [x * 0 + 1, x - np.mean([row["x"] for row in rows]), kind == "mid", kind == "near"]
    expected = stats.norm.logpdf(np.log(rt + 1), mean, values[:, :1])
    assert study.trace(study.people[1], values)["log_likelihood"] == pytest.approx(expected)
    assert totals(study, values)[1] == pytest.approx(expected.sum(1), rel=1e-9)


def test_cells_lose_nothing_of_the_linear_likelihood():
    study = study_of("regression", plain_rows(), formula="rt ~ C(level)")
    assert study.names[2] == "C(level)[T.1]"
    values = np.random.default_rng(1).uniform(0.1, 2, (5, 4))
    expected = [study.trace(person, values)["log_likelihood"].sum(1) for person in study.people]
    assert totals(study, values) == pytest.approx(np.array(expected), rel=1e-9)


@given(st.integers(0, 10_000), st.sampled_from([10, 30, 400]), st.sampled_from(["1", "flag", "x"]))
def test_a_few_records_hold_all_of_the_linear_likelihood(seed, size, of_sd):
    rows = plain_rows(seed, size)
    rows[0]["flag"], rows[2]["flag"] = True, False
    # The two people's means of x stay alike, or x would be split, and two means cannot hold a parabola.
    for first, second in zip(rows[::2], rows[1::2], strict=True):
        second["x"] = 1.05 * first["x"]
    spec = study_of("regression", rows, formula="rt ~ x + I(x**2)").spec
    parameters = {"residual_sd": ParameterSpec(formula=of_sd)}
    study = load_study(spec.model_copy(update={"parameters": parameters}), table=pa.Table.from_pylist(rows))
    values = np.random.default_rng(seed).uniform(0.1, 1, (5, len(study.names)))
    expected = [study.trace(person, values)["log_likelihood"].sum(1) for person in study.people]
    assert totals(study, values) == pytest.approx(np.array(expected), rel=1e-9)
    assert of_sd == "x" or len(study.encode(study.people[0]).trials) <= 12


def test_a_term_that_is_void_only_once_split_says_so():
    rows = [row | {"x": row["x"] + 10 * (row["participant"] == "b")} for row in plain_rows()]
    with pytest.raises(InputError, match=r"'I\(x \*\* 2\)' varies mostly between people.*2 people's means"):
        study_of("regression", rows, formula="rt ~ x + I(x**2)")


def test_filters_and_empty_cells_leave_trials_unscored():
    rows = plain_rows()
    rows[0]["x"] = rows[4]["correct"] = rows[6]["rt"] = None
    rows[6]["level"] = 0.0
    data = {"rt_min": 0.5, "score_where": "level < 2"}
    study = study_of("regression", rows, data, formula="correct ~ x + kind", where="kind != 'mid'")
    assert study.names == ("Intercept", "x", "kind[T.near]")
    expected = [
        None not in (row["x"], row["correct"])
        and (row["rt"] or 1) > 0.5
        and row["level"] < 2
        and row["kind"] != "mid"
        for row in rows[::2]
    ]
    assert study.scored(study.people[0]).tolist() == expected


def test_a_person_with_no_scored_trial_has_a_flat_likelihood():
    study = study_of("regression", plain_rows(), formula="correct ~ x", where="participant == 'a'")
    assert totals(study, np.ones((3, 2)))[1].tolist() == [0, 0, 0]


def test_car_trials_have_derived_columns_and_the_labs_rt_min():
    rows = car_rows()
    study = study_of("regression", rows, formula="old ~ d_recombined + d_new", where="strength != 'weak'")
    person = study.people[0]
    labels = design.describe(person)
    assert tuple(labels) == design.DESCRIBED
    scored = (labels["strength"] != "weak") & (column(rows, "rt", "s0") > 0.35)
    assert np.array_equal(study.scored(person), scored)
    p_old = special.expit(np.select([labels["intact"] == 1, labels["new"] == 1], [2, -4], -1))
    expected = np.log(np.where(column(rows, "response", "s0") == "old", p_old, 1 - p_old))
    traced = study.trace(person, np.array([[2.0, 3, 6]]))["log_likelihood"][0]
    assert traced == pytest.approx(np.where(scored, expected, np.nan), nan_ok=True)


@pytest.mark.parametrize(
    "formula", ["old ~ intact", "correct ~ new", "log(rt + 1) ~ new", "np.log(rt) ~ new"]
)
def test_a_simulated_twin_has_the_models_outcomes(formula):
    study = study_of("regression", car_rows(1), {"rt_min": 0}, formula=formula)
    person, values = study.people[0], np.array([[0.4, 0.3, 0.9][-len(study.names) :]])
    drawn = study.simulate(person, values.repeat(400, 0), np.random.default_rng(3))
    twins = [
        replace(person, columns={**person.columns, **{name: each[n] for name, each in drawn.items()}})
        for n in range(400)
    ]
    predictors = np.concatenate([study.design.weights(twin) for twin in twins])
    outcomes = np.concatenate([study.model.regressand(twin) for twin in twins])
    for slope, eta in enumerate((0.3, 1.2)):
        cell = outcomes[predictors[:, 1] == slope]
        if "rt" in formula:
            assert stats.kstest(cell, stats.norm(eta, 0.4).cdf).pvalue > 0.001
        else:
            assert stats.binomtest(int(cell.sum()), len(cell), special.expit(eta)).pvalue > 0.001


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"formula": "correct ~ levle"}, "no column 'levle'.*level"),
        ({"formula": "correct ~ x + (1 | participant)"}, "already varies by person"),
        ({"formula": "correct ~ participant"}, "cannot be a term"),
        ({"formula": "x + level"}, "one outcome"),
        ({"formula": "correct ~ x +"}, "options.formula"),
        ({"formula": "correct ~ nothing(x)"}, "nothing"),
        ({"formula": "kind ~ x"}, "holds labels"),
        ({"formula": "rt ~ x", "family": "logistic"}, "not always 0 or 1"),
        ({"formula": "rt ~ log(level)"}, r"row \d+, column 'level': log\(level\) comes out infinite"),
        ({"formula": "rt ~ x + I(2 * x)"}, r"'I\(2 \* x\)' is constant or follows"),
        ({"formula": "rt ~ level", "where": "level == 1"}, "'level' is constant"),
        ({"formula": "rt ~ kind", "where": "kind == 'far'"}, "on every trial"),
        ({"formula": "rt ~ C(x)"}, "over the limit"),
        ({"formula": "rt ~ x + x^2"}, r"A power is I\(x\*\*2\)"),
        ({"formula": "rt ~ x + (x)**2"}, r"A power is I\(x\*\*2\)"),
        ({"formula": "rt ~ x * x"}, "crossed with itself"),
        ({"formula": "rt ~ I(x^2)"}, r"a power is x\*\*2"),
        ({"formula": "rt ~ 2:x"}, r"I\(2 \* x\)"),
        ({"formula": "rt ~ C(kind, levels=['far', 'mid'])"}, "leave out 'near'"),
        ({"formula": "rt ~ C(level, levels=[0, 1])"}, "leave out .*2"),
        ({"formula": "I(correct + 1) ~ x"}, "always 1 or 2.*family: linear"),
        ({"formula": "rt ~ x", "where": "x > 99"}, "no trial is left"),
    ],
)
def test_a_mistake_is_named(options, message):
    with pytest.raises(InputError, match=message):
        study_of("regression", plain_rows(size=120), **options)


@pytest.mark.parametrize("name", ["lag", "scale", "center", "log", "poly"])
def test_a_column_may_have_a_transforms_name(name):
    rows = [row | {name: row["level"]} for row in plain_rows()]
    assert len(study_of("regression", rows, formula=f"correct ~ C({name})").names) == 3


def test_crossed_factors_are_refused_from_their_counts_of_levels():
    rows = [row | {"one": f"a{n % 90}", "two": n // 2} for n, row in enumerate(plain_rows(size=180))]
    with pytest.raises(InputError, match="8,100 terms is over the limit"):
        study_of("regression", rows, formula="rt ~ one * C(two)")


def test_a_table_of_other_responses_is_no_car_table():
    rows = [row | {"response": "left" if row["response"] == "old" else "right"} for row in car_rows()]
    study = study_of("regression", rows, formula="rt ~ response")
    assert (study.names[-1], study.rt_min) == ("response[T.right]", 0)


def test_typical_values_are_the_datas():
    rows = plain_rows(size=2000)
    x, rt, correct = (np.array([row[name] for row in rows]) for name in ("x", "rt", "correct"))
    line = stats.linregress(x, rt)
    expected = [np.std(rt - line.intercept - line.slope * x), line.intercept, line.slope]
    typical = [each.typical for each in study_of("regression", rows, formula="rt ~ x").parameters]
    assert typical == pytest.approx(expected, rel=0.002)
    (intercept,) = study_of("regression", rows, formula="I(correct * (x > 0)) ~ 1").parameters
    assert special.expit(intercept.typical) == pytest.approx(np.mean(correct * (x > 0)), abs=0.001)


def test_centring_ties_a_persons_stored_result_to_the_other_people():
    def fingerprints(formula):
        studies = (
            published(study_of("regression", rows, formula=formula), rows)
            for rows in (plain_rows(), plain_rows()[:-1])
        )
        return {study.fingerprint(study.people[0]) for study in studies}

    assert (len(fingerprints("rt ~ x")), len(fingerprints("rt ~ center(x)"))) == (1, 2)


def test_people_with_many_coefficients_accept_the_proposals_that_gradients_shape():
    rng, names = np.random.default_rng(3), [f"x{number}" for number in range(20)]
    rows = [
        {"participant": f"s{index % 10}", **dict(zip(["y", *names], rng.normal(size=21), strict=True))}
        for index in range(3000)
    ]
    study = study_of("regression", rows, formula=f"y ~ {' + '.join(names)}")
    sampler = SamplerSpec(chains=16, burn_in=100, iterations=148, max_iterations=148)
    run = UnitRun(replace(study, spec=study.spec.model_copy(update={"sampler": sampler})))
    while not run.finished:
        run.advance(1)
    assert run.state.chains.state.walkers.accepted.mean() / 48 > 0.25
