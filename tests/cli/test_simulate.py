import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.cli.samples import CAR, SAMPLES, SWITCHING, run

DESIGN = ["participant", "group", "block", "trial", "item_a", "item_b"]
TRIALS = pl.read_csv(SAMPLES / "car.csv")


@pytest.fixture
def simulate(tmp_path):
    def simulate(config, *arguments, **overrides):
        run("simulate", config, "-o", tmp_path / "sim.parquet", *arguments, **overrides)
        return pl.read_parquet(tmp_path / "sim.parquet"), pl.read_parquet(tmp_path / "sim_truth.parquet")

    return simulate


@pytest.mark.parametrize("config", [CAR, SWITCHING])
def test_the_samples_come_from_their_specs(simulate, config):
    trials, truth = simulate(config)
    assert_frame_equal(trials, pl.read_csv(SAMPLES / f"{config.stem}.csv"), abs_tol=2e-6)
    assert_frame_equal(truth, pl.read_csv(SAMPLES / f"{config.stem}_truth.csv"), check_dtypes=False)


def test_values_follow_the_block_without_any_data(simulate):
    block = "{games: 1, values: {alpha: 3, t0: 0.3}, spread: {alpha: 0.1, t0: 0}, groups: {a: 200, b: {%s}}}"
    block %= "people: 200, shift: {alpha: 0.5}, values: {t0: 0.4}"
    _, truth = simulate(SWITCHING, simulate=block, data__path="none.csv", parameters="{sigma: {fixed: 1}}")
    for group, mean, t0 in [("a", np.log(3), 0.3), ("b", np.log(3) + 0.5, 0.4)]:
        people = truth.filter(group=group)
        assert people["alpha"].log().mean() == pytest.approx(mean, abs=4 * 0.1 / np.sqrt(200))
        assert people["alpha"].log().std() == pytest.approx(0.1, abs=4 * 0.1 / np.sqrt(400))
        assert set(people.select("t0", "sigma").rows()) == {(t0, 1)}


def test_given_values_on_the_built_in_design(simulate, tmp_path):
    values = pl.read_csv(SAMPLES / "car_truth.csv")[:2].with_columns(t0=pl.Series([0.1, 1.4]))
    values = values.drop("contaminant")
    values.write_csv(tmp_path / "values.csv")
    trials, truth = simulate(CAR, "--params", tmp_path / "values.csv", options__contaminant=0)
    assert_frame_equal(truth, values)
    assert trials.group_by("participant").agg(pl.min("rt") > 1.4).sort("participant")["rt"].to_list() == [
        False,
        True,
    ]
    assert trials["rt"].max() <= 2.5
    assert trials["rt"].is_null().to_list() == trials["response"].is_null().to_list()


@pytest.mark.parametrize("dropped", [[], ["response", "rt"]])
def test_the_own_design_is_kept(simulate, tmp_path, dropped):
    TRIALS[:400].drop(dropped).rename({"item_a": "left"}).write_csv(tmp_path / "mine.csv")
    data = f"{{path: '{tmp_path}/mine.csv', columns: {{item_a: left}}, exclude: {{block: 4}}}}"
    trials, truth = simulate(CAR, simulate="null", data=data)
    kept = TRIALS[:400].filter(pl.col("block") != 4)
    assert_frame_equal(trials[DESIGN], kept[DESIGN])
    assert not (trials["rt"] == kept["rt"]).any()
    assert len(truth) == 3


def test_the_seed_matters(simulate):
    one, other = (simulate(CAR, simulate="{groups: {a: 1}}", sampler__seed=seed)[1] for seed in (1, 2))
    assert one["a"][0] != other["a"][0]


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("{values: {lamda: 1}}", "no parameter 'lamda' (did you mean 'lambda'?)"),
        ("{values: {w: 2}}", "simulate.values.w: should be between 0 and 1"),
        ("{spread: {a: 100000}}", "so large"),
        ("{games: 2, groups: {a: 1}}", "write 'blocks'"),
        ("{blocks: 100, groups: {a: 100000}}", "over the limit"),
    ],
)
def test_mistakes(tmp_path, block, message):
    assert message in run("simulate", CAR, "-o", tmp_path / "sim.csv", simulate=block, status=2).stderr


def test_the_data_are_not_overwritten(tmp_path):
    (data := tmp_path / "real.csv").write_text("mine")
    assert "--force" in run("simulate", CAR, "-o", data, data__path=data, status=2).stderr
    assert data.read_text() == "mine"
