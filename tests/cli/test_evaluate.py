import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.cli.samples import CAR, SAMPLES, run

TRIALS, TRUTH = pl.read_csv(SAMPLES / "car.csv"), pl.read_csv(SAMPLES / "car_truth.csv")
KEYS = ["participant", "group", "block", "trial"]


@pytest.fixture
def evaluate(tmp_path):
    def evaluate(trials=TRIALS, values=TRUTH, status=0, **overrides):
        data, params, out = (tmp_path / name for name in ("trials.csv", "params.csv", "out.parquet"))
        trials.write_csv(data)
        values.write_csv(params)
        result = run(
            "evaluate", CAR, "--params", params, "-o", out, data__path=data, status=status, **overrides
        )
        return result.stderr if status else pl.read_parquet(out)

    return evaluate


def test_rows_follow_the_input(evaluate):
    shuffled = TRIALS.sample(fraction=1, shuffle=True, seed=1)
    table = evaluate(shuffled, TRUTH.reverse())
    assert table.columns == [*KEYS, "log_likelihood", "drift", "familiarity", "match", "mismatch"]
    assert_frame_equal(table[KEYS], shuffled[KEYS])
    assert_frame_equal(table.sort(KEYS), evaluate())
    assert table["log_likelihood"].is_null().to_list() == (shuffled["rt"] <= 0.35).fill_null(False).to_list()


def test_each_person_gets_their_own_values(evaluate):
    # Memory is empty on a block's first trial, so the drift is -nu.
    assert evaluate().filter(block=2, trial=1)["drift"].to_list() == pytest.approx((-TRUTH["nu"]).to_list())


def test_excluded_rows_stay_as_nulls(evaluate):
    table = evaluate(values=TRUTH[1:], data__exclude="{participant: s01}")
    assert_frame_equal(table[KEYS], TRIALS[KEYS])
    assert table["drift"].is_null().to_list() == (TRIALS["participant"] == "s01").to_list()


def test_values_by_condition(evaluate):
    trials = pl.concat(TRIALS[:48].with_columns(condition=pl.lit(when)) for when in ("pre", "post"))
    values = pl.concat([TRUTH[:1]] * 2).with_columns(
        condition=pl.Series(["post", "pre"]), nu=pl.Series([1, 3])
    )
    assert evaluate(trials, values).filter(trial=1)["drift"].to_list() == [-3, -1]
    assert evaluate(trials, values[:1].drop("condition")).filter(trial=1)["drift"].to_list() == [-1, -1]


def test_a_fixed_parameter_keeps_its_value(evaluate):
    for values in (TRUTH, TRUTH.drop("nu")):
        assert set(evaluate(values=values, parameters__nu__fixed=2).filter(trial=1)["drift"]) == {-2}


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (TRUTH.rename({"lambda": "lamda"}), "no column for 'lambda' (did you mean 'lamda'?)"),
        (TRUTH[1:], "no row for participant 's01'"),
        (pl.concat([TRUTH, TRUTH[:1]]), "row 22, column 'participant': 's01' has a second row"),
        (TRUTH.with_columns(w=1.5), "row 2, column 'w': should be between 0 and 1, not 1.5"),
        (TRUTH.with_columns(t0=540), "milliseconds"),
    ],
)
def test_bad_values_are_named(evaluate, values, message):
    assert message in evaluate(values=values, status=2)


def test_inputs_are_not_overwritten(tmp_path):
    TRIALS.write_csv(data := tmp_path / "trials.csv")
    assert "is an input" in run("evaluate", CAR, "-o", data, data__path=data, status=2).stderr
    assert ".parquet, .csv or .tsv" in run("evaluate", CAR, "-o", tmp_path / "out.xlsx", status=2).stderr


def test_the_default_is_the_posterior_medians(evaluate, tmp_path):
    TRIALS[:48].write_csv(data := tmp_path / "one.csv")
    sampler = "{chains: 8, iterations: 60, burn_in: 20, max_iterations: 60, moves: classic}"
    spec = {"data__path": data, "sampler": sampler, "output": tmp_path / "fit"}
    out = tmp_path / "medians.parquet"
    assert "cartsfit fit" in run("evaluate", CAR, "-o", out, status=1, **spec).stderr
    run("fit", CAR, "--allow-unconverged", **spec)
    assert "did not converge" in run("evaluate", CAR, "-o", out, **spec).stderr
    draws = pl.read_parquet(tmp_path / "fit/draws/participants/*.parquet")
    medians = draws.group_by("participant").agg(pl.median(*TRUTH.columns[2:]))
    assert_frame_equal(pl.read_parquet(out), evaluate(TRIALS[:48], medians))
