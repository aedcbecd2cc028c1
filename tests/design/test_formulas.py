"""Formulas become the coefficients, priors and units that the manual describes. Nothing is sampled here."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import yaml
from formulaic import model_matrix
from scipy import stats

from cartsfit.analyses.screening import screen
from cartsfit.design.description import design_notes
from cartsfit.errors import InputError
from cartsfit.fitting.density import target_of
from cartsfit.fitting.study import load_study
from cartsfit.fitting.units import units_of
from cartsfit.spec.schema import Spec
from cartsfit.spec.validation import validate

PEOPLE, GAMES, TRIALS = 12, 4, 10


def trials(seed=0):
    rng, size = np.random.default_rng(seed), PEOPLE * GAMES * TRIALS
    person, game = np.divmod(np.arange(size) // TRIALS, GAMES)
    age = rng.uniform(20, 80, PEOPLE)[person]
    columns = {
        "participant": [f"s{n:02}" for n in person],
        "game": game + 1,
        "task": rng.choice(["colour", "shape"], size),
        "congruent": rng.integers(2, size=size),
        "correct": rng.integers(2, size=size),
        "rt": rng.uniform(0.4, 1.5, size),
        "age": age,
        "site": np.array(["north", "south", "west"])[person % 3],
        "session": np.where(game < 2, "a", "b"),
        "dose": rng.uniform(1, 3, PEOPLE * GAMES).repeat(TRIALS) + game,
        "years": age + game * rng.uniform(0.5, 1.5, PEOPLE)[person],
    }
    return pd.DataFrame(columns)


def study_of(table=None, **spec):
    raw = {"path": Path("spec.yaml"), "model": "task_switching", "data": {"path": "none"}, **spec}
    table = trials() if table is None else table
    return load_study(validate(Spec, raw, ""), table=pa.Table.from_pandas(table))


def with_formula(formula, table=None, **more):
    return study_of(table, parameters={"alpha": {"formula": formula, **more.pop("alpha", {})}}, **more)


def log_alpha(study, person, values):
    """[draw, trial], as the kernel is told to compute it."""
    slopes = values[:, len(study.names) - len(study.design.slopes) :]
    ours = np.array(study.design.parameters) == "alpha"
    return (
        np.log(values[:, study.names.index("alpha"), None]) + (slopes * ours) @ study.design.weights(person).T
    )


def columns_of(study, parameter, role):
    return {
        each.term: each.name
        for each in study.group_parameters
        if (each.parameter, each.role) == (parameter, role)
    }


FORMULAS = [
    "age",
    "age * session",
    "site * session + dose",
    "session * dose * age",
    "session + age:session",
    "age:dose",
    "0 + session",
    "0 + site",
    "0 + site:session",
    "0 + site + session",
    "0 + dose",
    "C(game) + poly(age, 2)",
    "C(site, contr.sum) * log(dose)",
]


@pytest.mark.parametrize("formula", FORMULAS)
def test_peoples_values_average_to_formulaics_matrix_times_the_effects(formula):
    table, study, rng = trials(), with_formula(formula), np.random.default_rng(1)
    matrix = model_matrix(formula, table)
    prior = study.population_prior()
    population = prior.draw(rng, 3)
    named = study.name_population(population)
    means = columns_of(study, "alpha", "mean")
    assert list(means) == list(matrix.columns)
    expected = np.array([named[name] for name in means.values()]).T @ matrix.to_numpy().T

    values, _ = target_of(study).decode(np.arange(PEOPLE), prior.means(population.effects))
    found = np.hstack(
        [log_alpha(study, person, own.T) for person, own in zip(study.people, values, strict=True)]
    )
    assert found == pytest.approx(expected, abs=1e-8)
    assert np.log(values[:, study.names.index("alpha")]).mean(0) == pytest.approx(named["alpha_mu"])
    for undone, drawn in zip(study.unit_design.population.unname(named), population, strict=True):
        assert undone == pytest.approx(drawn)
    own = [
        study.counterparts(one, dict(zip(study.names, each, strict=True)))
        for one, each in zip(study.people, values, strict=True)
    ]
    for name in own[0]:
        assert np.mean([each[name] for each in own], axis=0) == pytest.approx(named[name])


@pytest.mark.parametrize("formula", ["site * session * dose", "0 + site + session"])
def test_an_average_is_the_change_with_the_other_predictors_as_they_are(formula):
    """Every person meets every trial's within predictors."""
    table, study = trials(), with_formula(formula)
    _, named = study.draw_prior(study.people, 1, np.random.default_rng(2))
    spec = model_matrix(formula, table).model_spec
    effects = np.array([named[name][0] for name in columns_of(study, "alpha", "mean").values()])
    grid = table[["session", "dose"]].merge(table[["site"]].drop_duplicates(), how="cross")

    def at(**values):
        return (spec.get_model_matrix(grid.assign(**values)).to_numpy() @ effects).mean()

    averages = columns_of(study, "alpha", "mean") | columns_of(study, "alpha", "average")
    expected = {"Intercept": at(), "session[T.b]": at(session="b") - at(session="a")}
    if "dose" in formula:
        expected |= {"dose": at(dose=1.0) - at(dose=0.0), "site[T.west]": at(site="west") - at(site="north")}
    else:
        expected |= {"site[south]": at(site="south")}
    assert {term: named[averages[term]][0] for term in expected} == pytest.approx(expected)


def test_a_person_has_a_coefficient_for_each_within_part_alone():
    study = with_formula("age * session + site + switch")
    assert study.names[-2:] == ("alpha:session[T.b]", "alpha:switch") == tuple(study.design.slopes)
    kinds = {row.term: row.kind for row in study.prior_rows() if row.parameter == "alpha"}
    assert kinds == {
        "Intercept": "",
        **dict.fromkeys(("age", "site[T.south]", "site[T.west]"), "between"),
        **dict.fromkeys(("session[T.b]", "switch"), "within"),
        "age:session[T.b]": "within × between",
    }
    assert (
        "Assumed not to depend on age, session, site, switch: theta_c, theta_o"
        in design_notes(study.design)[-1]
    )


def test_written_priors_are_in_the_formulas_coding_and_default_ones_at_the_average():
    def draws(**alpha):
        study = with_formula("age * dose", alpha=alpha)
        return study.draw_prior(study.people, 4000, np.random.default_rng(3))[1]

    def follows(values, law):
        return stats.kstest(values, law.cdf).pvalue > 0.001

    half_t = abs(0.3 * stats.make_distribution(stats.t)(df=2))
    default = draws()
    centre, sd = study_of().parameter("alpha").mu.arguments
    assert follows(default["alpha_mu"], stats.norm(centre, sd))
    assert default["alpha:age_average"].std() == pytest.approx(sd / 2 / trials()["age"].std(), rel=0.06)
    assert follows(default["alpha_sigma"] * 0.3 / study_of().parameter("alpha").sigma.arguments[1], half_t)
    written = draws(mu="normal(2, 3)", sigma="half_t(2, 0.3)", terms={"age": {"mu": "normal(0.1, 0.02)"}})
    assert follows(written["alpha:Intercept_mu"], stats.norm(2, 3))
    assert follows(written["alpha:age_mu"], stats.norm(0.1, 0.02))
    assert follows(written["alpha:Intercept_sigma"], half_t)
    assert follows(written["corr(alpha:Intercept, alpha:dose)"], stats.uniform(-1, 2))


def test_a_column_that_is_mostly_between_people_is_split_in_each_unit():
    table = trials()
    table["group"] = np.where(table["participant"] < "s06", "varied", "alike")
    table.loc[table["group"] == "alike", "years"] -= table["age"]
    study = with_formula("years", table)
    alike, varied = (study.subset(unit.people) for unit in units_of(study))
    assert list(columns_of(varied, "alpha", "mean")) == ["Intercept", "years", "years_within"]
    assert list(columns_of(varied, "alpha", "sd")) == ["Intercept", "years_within"]
    assert list(columns_of(alike, "alpha", "sd")) == ["Intercept", "years"]
    assert design_notes(study.design)[1].startswith("For 'varied': years varies mostly between people")
    years = table["years"][: GAMES * TRIALS]
    assert study.design.weights(study.people[0]) == pytest.approx(
        np.column_stack([0 * years, years - years.mean()])
    )


def test_a_deviation_that_is_only_the_session_is_left_out():
    table = trials().assign(years=lambda t: t["age"] + 2 * (t["session"] == "b"))
    study = with_formula("years + session", table)
    assert list(study.design.slopes) == ["alpha:session[T.b]"]
    assert "years_within follows from the other terms, and is left out." in design_notes(study.design)


def in_groups_and_conditions():
    table = trials()
    return table.assign(
        group=np.where(table["participant"] < "s06", "young", "old"), condition=table["session"]
    )


def test_group_and_condition_split_the_fit_until_a_formula_names_them():
    table = in_groups_and_conditions()
    apart = with_formula("age", table)
    assert len(units_of(apart)) == 4
    assert len(units_of(with_formula("group", table))) == 2
    parameters = {"alpha": {"formula": "group * condition"}, "t0": {"formula": 1}}
    joined = study_of(table, parameters=parameters)
    assert [len(unit.people) for unit in units_of(joined)] == [PEOPLE]
    assert joined.people[0].starts.tolist() == list(range(0, GAMES * TRIALS + 1, TRIALS))
    assert set(joined.design.parameters) == {each.name for each in joined.free if ":" not in each.name} - {
        "t0"
    }
    assert screen(joined) == screen(apart)
    for ours, theirs in zip(joined.as_read, apart.people, strict=True):
        assert (ours.participant, ours.group, ours.condition) == (
            theirs.participant,
            theirs.group,
            theirs.condition,
        )
        assert (ours.rows.tolist(), ours.starts.tolist()) == (theirs.rows.tolist(), theirs.starts.tolist())


def test_the_top_level_formula_skips_guesses_and_what_is_fixed_unpooled_or_has_its_own():
    parameters = {"t0": {"prior": "uniform(0, 1)"}, "alpha": {"formula": "site"}}
    study = study_of(formula="age", parameters=parameters)
    assert study.design.formulas["alpha"] == "site"
    assert set(study.names) - set(study.design.formulas) == {"t0", "sigma", "contaminant"}


def test_a_person_may_lack_a_level_and_an_unscored_trial_a_value():
    table = trials()
    table = table[(table["participant"] != "s00") | (table["session"] == "a")].reset_index(drop=True)
    table.loc[0, "dose"] = np.nan
    study = with_formula("session + dose", table, data={"path": "none", "score_where": "not missing(dose)"})
    weights = study.design.weights(study.people[0])
    assert np.ptp(weights[:, 0]) == 0
    assert weights[0] == pytest.approx(weights[1])


@pytest.mark.parametrize(
    ("spec", "blocks"),
    [
        ({}, [["alpha", "alpha:switch"]]),
        ({"correlations": "none"}, []),
        ({"priors": "published", "pooling": "group"}, []),
        ({"correlations": ["t0", "alpha"]}, [["alpha", "alpha:switch", "t0"]]),
        ({"alpha": {"terms": {"switch": {"sigma": "half_normal(1)"}}}}, []),
    ],
)
def test_correlations_choose_the_blocks(spec, blocks):
    assert with_formula("switch", **spec).unit_design.blocks == blocks


@pytest.mark.parametrize(
    "spec",
    [
        {"formula": "age", "correlations": ["alpha", "t0"]},
        {"correlations": "all"},
        {"parameters": {"alpha": {"formula": "condition", "mu": "normal(1, 2)"}, "t0": {"formula": "1"}}},
        {"parameters": {"alpha": {"formula": "switch", "terms": {"switch": {"fixed": 0.1}}}}},
        {"formula": "dose", "pooling": "none"},
        {"model": "regression", "options": {"formula": "rt ~ group * dose"}},
        {"model": "regression", "options": {"formula": "rt ~ dose"}, "priors": "published"},
        {
            "model": "regression",
            "options": {"formula": "rt ~ congruent"},
            "parameters": {"congruent": {"prior": "normal(0, 1)"}},
        },
    ],
)
def test_the_resolved_settings_are_a_spec_of_the_same_model(spec):
    table = in_groups_and_conditions()
    study = study_of(table, **spec)
    again = study_of(table, **{key: value for key, value in study.resolved().items() if key != "rt_min"})
    assert (again.resolved(), again.prior_rows()) == (study.resolved(), study.prior_rows())
    assert again.fingerprint(again.people[0]) == study.fingerprint(study.people[0])


def test_fingerprints_follow_the_covariates_of_ones_own_unit():
    table = in_groups_and_conditions()

    def first(changed, formula="age"):
        study = with_formula(formula, table.assign(age=table["age"] + 30 * (table["participant"] == changed)))
        return study.fingerprint(study.people[0])

    assert first("s00") != first(None) == first("s11")
    assert first(None, "center(age)") != first("s11", "center(age)")


def without(column, rows):
    table = trials()
    return table.assign(**{column: table[column].mask(rows(table))})


@pytest.mark.parametrize(
    ("formula", "more", "message"),
    [
        ("aeg", {}, r"parameters.alpha.formula: .*no column 'aeg'.*'age'.*also gives .*switch"),
        ("Intercept", {"table": trials().assign(Intercept=lambda t: t["dose"])}, "is written 1"),
        ("rt", {}, "is an outcome"),
        ("alpha ~ age", {}, "only the right-hand side"),
        ("condition", {}, "no such column"),
        ("age", {"pooling": "none"}, "does not vary within a person"),
        (
            "age",
            {"table": without("age", lambda t: t["participant"] == "s03")},
            "missing for participant 's03'",
        ),
        (
            "dose",
            {"table": without("dose", lambda t: t.index == 7)},
            "row 8, column 'dose': the value is missing",
        ),
        (
            "site",
            {"table": trials().assign(group=lambda t: t["site"] == "west"), "pooling": "group"},
            "for '.*constant",
        ),
        ("0 + session + age", {}, "one effect in common"),
        ("age", {"alpha": {"terms": {"aeg": {"mu": "normal(0, 1)"}}}}, "did you mean 'age'"),
        ("age", {"alpha": {"terms": {"age": {"sigma": "half_t(2, 1)"}}}}, "takes only 'mu'"),
        ("age", {"alpha": {"terms": {"age": {"mu": "gamma(1, 1)"}}}}, r"terms.age.mu: should be normal"),
        ("age", {"alpha": {"prior": "gamma(1, 1)"}}, "not pooled"),
        ("age", {"alpha": {"fixed": 1}}, "takes no 'formula'"),
        ("age", {"correlations": ["alpha", "t00"]}, "no parameter 't00'"),
        ("age", {"correlations": ["alpha", "sigma"]}, "'sigma' is not pooled with a half_t"),
        (
            "dose",
            {"alpha": {"sigma": "half_t(3, 1)", "terms": {"dose": {"sigma": "half_t(2, 1)"}}}},
            "same degrees",
        ),
    ],
)
def test_a_mistake_is_named(formula, more, message):
    with pytest.raises(InputError, match=message):
        with_formula(formula, **more)


def test_too_many_terms_in_all_are_refused():
    with pytest.raises(InputError, match="terms in all, over the limit"):
        study_of(formula="site * C(game) * dose")


def test_the_manuals_example_has_the_terms_that_it_names():
    root = Path(__file__).parents[2]
    spec = yaml.safe_load((root / "docs/formulas.md").read_text().split("```")[1].removeprefix("yaml"))
    table = pd.read_csv(root / "data_samples/car.csv").drop(columns="group")
    number = table["participant"].str[1:].astype(int)
    table = table.assign(
        age=20 + 3 * number, education=number % 7, session=np.where(table["block"] < 3, "pre", "post")
    )
    study = study_of(table, **spec)
    assert study.unit_design.blocks == [["alpha", "alpha:session[T.pre]", "nu"]]
    assert set(study.names) - set(study.design.formulas) == {"w", "contaminant", "alpha:session[T.pre]"}


def test_a_term_may_not_change_where_the_model_reads_a_parameter_once():
    with pytest.raises(InputError, match=r"'switch' changes inside a block or game \(.*row \d+\).*gamma_v"):
        study_of(parameters={"gamma_v": {"formula": "switch"}})


def test_a_regression_pools_a_covariate_and_keeps_its_names():
    study = study_of(model="regression", options={"formula": "log(rt) ~ age * dose"})
    assert study.names == ("residual_sd", "Intercept", "dose")
    assert list(columns_of(study, "outcome", "mean").values()) == [
        "Intercept_mu",
        "age_mu",
        "dose_mu",
        "age:dose_mu",
    ]
    with pytest.raises(InputError, match="missing for participant 's03'"):
        study_of(
            without("age", lambda t: t["participant"] == "s03"),
            model="regression",
            options={"formula": "rt ~ age"},
        )
