"""What the terminal, the report and `compare` make of formulas, on a regression with known effects."""

import numpy as np
import polars as pl
import pytest

from cartsfit.analyses.terminal import terminal_tables
from cartsfit.analyses.trends import trends
from cartsfit.report import page
from cartsfit.report.effect_figures import correlation_plots
from cartsfit.report.results import Results
from cartsfit.store.opening import open_results
from tests.batch.planted import read, run, write_spec

SAMPLER = {"chains": 16, "burn_in": 150, "iterations": 350, "max_iterations": 350}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The slope of x is 0.5 at age 50, the sample's mean, and −0.5 at age 0. Training adds 0.3."""
    folder, rng = tmp_path_factory.mktemp("effects"), np.random.default_rng(1)
    person, post, x = np.indices((10, 2, 20)).reshape(3, -1)
    x, age = x % 2, np.linspace(20, 80, 10)[person]
    slope = 0.02 * age - 0.5 + 0.3 * (post - 0.5) + rng.normal(0, 0.05, 10)[person]
    y = rng.normal(1 + rng.normal(0, 0.3, 10)[person] + slope * x, 0.1)
    condition = np.array(["a_pre", "b_post"])[post]
    columns = {"participant": person, "condition": condition, "age": age, "x": x, "y": y}
    pl.DataFrame(columns).write_parquet(folder / "trials.parquet")
    return folder


def fitted(folder, name, formula, **keys):
    spec = write_spec(folder, name, model="regression", options={"formula": formula}, sampler=SAMPLER, **keys)
    run("fit", spec.path, "-j", 1, "--allow-unconverged")
    return open_results(spec)


@pytest.fixture(scope="module")
def split(folder):
    return fitted(folder, "split", "y ~ x * age")


@pytest.fixture(scope="module")
def joined(folder):
    return fitted(folder, "joined", "y ~ x * age + x * condition")


def median_of(text):
    return float(text.split()[0])


def test_the_terminal_and_the_report_lead_with_averaged_effects(joined):
    effects, correlations, centres = terminal_tables(joined)
    shown = {row[1]: median_of(row[2]) for row in effects.rows if row[0] == "outcome"}
    expected = {
        "x": 0.5,
        "age": 0.01,
        "x:age": 0.02,
        "condition[T.b_post]": 0.15,
        "x:condition[T.b_post]": 0.3,
    }
    assert shown.keys() == expected.keys()
    assert shown == pytest.approx(expected, rel=0.15, abs=0.01)
    assert read(joined, "derived/medians", parameter="x_median")["median"].item() == pytest.approx(
        0.5, abs=0.05
    )
    assert "Assumed not to depend on x, age: residual_sd." in effects.notes
    assert not read(joined, "summary")["prior_conflict"].any()
    assert len(correlations.rows) == len(read(joined, "correlations")) == 7
    assert [row[0] for row in centres.rows] == ["Intercept_average", "residual_sd_median"]

    sections = [section for section in (make(Results(joined)) for make in page.SECTIONS) if section.parts]
    assert [section.title for section in sections[:2]] == ["Convergence", "Effects"]
    table = sections[1].parts[1].cells
    assert list(table["Coefficient"]) == [row[2] for row in effects.rows]
    assert effects.notes[0] in sections[1].parts and effects.notes[0] in sections[-1].parts[0]


def test_a_trend_is_the_formula_at_the_other_predictors_averages(joined):
    results, rows = Results(joined), pl.read_parquet(joined.study.spec.data.path)
    every = trends(joined, results.subgroups, results.participants)
    found = {each.along: each for each in every if each.parameter == "outcome"}
    assert {along: each.lines for along, each in found.items()} == {"age": "x", "x": "condition"}
    b = dict(read(joined, "effects", parameter="outcome", role="mean")["term", "mean"].rows())
    line = found["age"].population.query("line == 1")
    at_zero = b["Intercept"] + b["x"] + (b["condition[T.b_post]"] + b["x:condition[T.b_post]"]) / 2
    assert list(line["mean"]) == pytest.approx(list(at_zero + (b["age"] + b["x:age"]) * line["x"]), abs=0.02)
    own = found["x"].people.query("x == 1 and line == 'b_post'")["value"]
    observed = (
        rows.filter(x=1, condition="b_post")
        .group_by("participant")
        .agg(pl.mean("y"))
        .sort("participant")["y"]
    )
    assert list(own) == pytest.approx(list(observed), abs=0.1)


def test_the_matrix_has_each_correlation_under_its_names(joined):
    results = Results(joined)
    panel = next(correlation_plots(results)).draw().axes[0]
    across, down = ([one.get_text() for one in axis.get_ticklabels()] for axis in (panel.xaxis, panel.yaxis))
    row = read(joined, "correlations", term_a="Intercept", term_b="x", parameter_a="outcome")
    assert panel.images[0].get_array()[down.index("x"), across.index("intercept")] == row["median"].item()


def test_averaged_effects_are_paired_over_conditions(split):
    (row,) = read(split, "contrasts", parameter="x_average").to_dicts()
    assert row["pairs"] == 10 and -0.4 < row["diff_hpd_low"] < -0.3 < row["diff_hpd_high"] < -0.2
    assert not read(split, "contrasts", parameter="x:age_mu")["paired"].item()


def test_a_prior_conflict_is_shown_beside_the_rows_that_it_pulls(folder):
    store = fitted(folder, "torn", "y ~ x + condition", parameters={"x": {"sigma": "half_t(30, 0.02)"}})
    assert read(store, "summary", prior_conflict=True)["parameter"].to_list() == ["x_sigma"]
    effects, _, centres = terminal_tables(store)
    assert all(row[-1].endswith("prior conflict in x_sigma") == (row[0] == "outcome") for row in effects.rows)
    assert "conflict" not in centres.rows[-1][-1]


def test_a_fit_that_names_the_condition_compares_with_one_that_splits_by_it(split, joined):
    run("compare", split.study.spec.path, "--draws", 200, "-j", 1)
    apart = read(split, "comparison", level="participant").group_by("participant").agg(pl.sum("elpd_loo"))
    run("compare", split.study.spec.path, joined.study.spec.path, "--draws", 200, "-j", 1)
    together = read(split, "comparison", level="participant", model="split")
    assert dict(together["participant", "elpd_loo"].rows()) == pytest.approx(dict(apart.rows()))
    # Trial by trial the two nearly agree, so long as their trials are matched.
    overall = read(split, "comparison", level="overall")
    assert (
        overall["trials"].to_list() == [400, 400]
        and overall["se_diff_trials"].max() < overall["se_loo"].min() / 2
    )


def test_a_slope_that_a_group_lacks_is_not_reported_as_zero(tmp_path):
    person, trial = np.indices((8, 20)).reshape(2, -1)
    x = np.where(person < 4, trial, person) % 2
    columns = {"participant": person, "group": np.where(person < 4, "within", "between"), "x": x}
    y = np.random.default_rng(2).normal(x, 0.05)
    pl.DataFrame({**columns, "y": y}).write_parquet(tmp_path / "trials.parquet")
    store = fitted(tmp_path, "mixed", "y ~ x")
    assert set(read(store, "summary", parameter="x")["group"]) == {"within"}
    assert [median_of(row[3]) for row in terminal_tables(store)[0].rows] == pytest.approx([1, 1], abs=0.1)
    assert len(page.posteriors.group_posteriors(Results(store)).parts[2].draw().axes) > 1
