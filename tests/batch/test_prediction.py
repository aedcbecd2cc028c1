import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cartsfit.posterior.predictive import bin_means, bin_quantiles, rising_order
from tests.batch.planted import near, plant, read, run, simulate, write_spec


@given(seed=st.integers(0, 10**6), trials=st.integers(1, 40), count=st.integers(0, 6))
def test_cell_statistics_equal_numpys(seed, trials, count):
    rng = np.random.default_rng(seed)
    values = np.where(rng.random((3, trials)) < 0.2, np.nan, rng.lognormal(size=(3, trials)))
    cells = rng.integers(count + 1, size=(3, trials))
    quantiles = bin_quantiles(values, rising_order(values), cells, count, (0.1, 0.5))
    found = np.concatenate([bin_means(values[None], cells, count), quantiles], 1)
    for cell, row in np.ndindex(count, 3):
        own = values[row, (cells[row] == cell) & ~np.isnan(values[row])]
        expected = [own.mean(), *np.quantile(own, [0.1, 0.5])] if own.size else [np.nan] * 3
        assert found[cell, :, row] == pytest.approx(expected, nan_ok=True)


@pytest.fixture(scope="module")
def switching(tmp_path_factory):
    spec = write_spec(
        tmp_path_factory.mktemp("switching"),
        model="task_switching",
        data={"score_where": "trial > 1"},
        simulate={"games": 16, "groups": {"young": 2, "older": 2}},
    )
    truth = simulate(spec)
    hand = (pl.col("trial") % 3).replace_strict({0: "left", 1: None, 2: "right"})
    trials = pl.read_parquet(spec.data.path).with_columns(hand=hand)
    trials.write_parquet(spec.data.path)
    store = plant(spec, near(truth, 0.001), unconverged=["s01"])
    assert "Not converged" in run("predict", spec.path).stderr
    correct = pl.col("response") == pl.when(task="moving").then("moving").otherwise("pointing")
    trials = trials.with_columns(correct=correct, congruent=pl.col("moving") == pl.col("pointing"))
    return store, trials.with_columns(
        post_error=~pl.col("correct").shift().over("participant", "game")
    ).filter(pl.col("trial") > 1)


def test_observed_statistics_equal_a_group_by(switching):
    store, trials = switching
    expected = trials.group_by("group", "participant", pl.col("post_error").cast(int)).agg(
        trials=pl.len(),
        accuracy=pl.col("correct").mean(),
        rt_mean=pl.col("rt").mean(),
        rt_mean_correct=pl.col("rt").filter("correct").mean(),
        rt_q90=pl.col("rt").quantile(0.9, "linear"),
        rt_q30_correct=pl.col("rt").filter("correct").quantile(0.3, "linear"),
        rt_q70_error=pl.col("rt").filter(~pl.col("correct")).quantile(0.7, "linear"),
    )
    rows = read(store, "predictions", breakdown="post_error")
    for name in ("accuracy", "rt_mean", "rt_mean_correct", "rt_q90", "rt_q30_correct", "rt_q70_error"):
        own = rows.filter(statistic=name).join(expected, on=["participant", "post_error"])
        assert len(own) == expected[name].count() > 5 and (own["trials"] == own["trials_right"]).all()
        assert own["observed"].to_list() == pytest.approx(own[name].to_list())
        means = expected.drop_nulls(name).group_by("group", "post_error").agg(pl.col(name).mean())
        groups = rows.filter(statistic=name, level="group").join(means, on=["group", "post_error"])
        assert groups["observed"].to_list() == pytest.approx(groups[name].to_list())
        assert (groups["converged"] == (groups["group"] == "older")).all()


def test_bands_hold_the_data_of_the_true_model_as_often_as_they_should(switching):
    rows = read(switching[0], "predictions", level="participant", breakdown="run_position,congruent,practice")
    assert set(rows["practice"]) == {"1-4", "5-8", "9-16"}
    rows = rows.filter(pl.col("statistic").is_in(["rt_mean", "rt_q10", "rt_q50", "rt_q90"]))
    for percent in (75, 95):
        inside = rows["observed"].is_between(rows[f"low_{percent}"], rows[f"high_{percent}"])
        assert inside.mean() == pytest.approx(percent / 100, abs=0.04)


def test_predictions_have_a_switch_cost_but_no_slowing_after_their_own_errors(switching):
    rows = read(switching[0], "predictions", level="group", statistic="rt_q50")
    by_position = dict(rows.group_by("run_position").agg(pl.col("predicted").mean()).rows())
    assert by_position[1] > by_position[4] + 0.02
    assert np.ptp(rows.filter(breakdown="post_error", group="young")["predicted"].to_numpy()) < 0.015


def test_any_columns_can_break_trials_down(switching):
    store, trials = switching
    run("predict", store.study.spec.path, "--by", "hand,correct", "--by", "group", "--draws", 40)
    rows = read(
        store,
        "predictions_by_hand_correct_group",
        participant="s02",
        statistic="rt_q50",
        breakdown="hand,correct",
    )
    expected = (
        trials.filter(participant="s02")
        .drop_nulls("hand")
        .group_by("hand", "correct")
        .agg(pl.col("rt").median())
    )
    assert rows.sort("hand", "correct")["observed"].to_list() == pytest.approx(
        expected.sort("hand", "correct")["rt"].to_list()
    )


def test_the_number_of_cores_changes_nothing(switching, tmp_path):
    store, _ = switching
    run("predict", store.study.spec.path, "--jobs", 1, "-o", tmp_path / "one.parquet")
    assert pl.read_parquet(tmp_path / "one.parquet").equals(read(store, "predictions"))


@pytest.mark.parametrize(("command", "draws"), [("predict", 400), ("compare", 1000)])
def test_nor_does_it_when_the_cores_share_one_person(tmp_path, command, draws):
    spec = write_spec(tmp_path, model="task_switching", simulate={"games": 20, "groups": {"all": 1}})
    plant(spec, near(simulate(spec), 0.02))
    for jobs in (1, 3):
        run(command, spec.path, "--draws", draws, "--jobs", jobs, "-o", tmp_path / f"{jobs}.parquet")
    assert pl.read_parquet(tmp_path / "1.parquet").equals(pl.read_parquet(tmp_path / "3.parquet"))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--by", "congruant"], "did you mean 'congruent'"),
        (["--by", "rt"], "'rt'"),
        (["-o", "x.csv"], ".parquet"),
    ],
)
def test_mistaken_options_are_named(switching, arguments, message):
    assert message in run("predict", switching[0].study.spec.path, *arguments, status=2).stderr


def test_timeouts_and_fast_responses_are_treated_alike_in_data_and_simulations(tmp_path):
    values = {"blocks": 12, "groups": {"all": 4}, "values": {"t0": 0.2}}
    spec = write_spec(
        tmp_path, model="tcm", options={"deadline": 1.2}, data={"rt_min": 0.45}, simulate=values
    )
    store = plant(spec, near(simulate(spec, seed=2), 0.001))
    run("predict", spec.path)
    rows = read(store, "predictions", level="group")
    assert (
        rows.filter(statistic="p_old", breakdown="strength,pair_type").n_unique(["strength", "pair_type"])
        == 12
    )
    overall = {row["statistic"]: row for row in rows.filter(breakdown="").iter_rows(named=True)}
    assert overall["no_response"]["observed"] > 0.1 and overall["rt_q10"]["predicted"] > 0.45
    for name in ("accuracy", "p_old", "no_response", "rt_mean", "rt_q10", "rt_q90"):
        row = overall[name]
        assert row["predicted"] == pytest.approx(row["observed"], abs=row["high_95"] - row["low_95"])


def test_conditions_and_a_person_without_a_scored_trial(tmp_path):
    data = {"score_where": "participant != 's01'"}
    plan = {"blocks": 2, "groups": {"a": 1, "b": 2}}
    spec = write_spec(tmp_path, model="tcm", options={"deadline": 2.5}, data=data, simulate=plan)
    store = plant(spec, near(simulate(spec, conditions=["pre", "post"]), 0.01))
    run("predict", spec.path, "--by", "block,response")
    rows = read(store, "predictions_by_block_response", statistic="rt_mean", breakdown="block,response")
    assert (
        rows.select("participant", "condition", "block", "response").n_unique() == len(rows) == 3 * 2 * 2 * 2
    )
    run("compare", spec.path)
    assert read(store, "comparison", participant="s01").select("trials", "elpd_loo").rows() == [(0, 0)] * 2
