import numpy as np
import polars as pl
import pytest
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from tests.batch.planted import near, plant, read, run, simulate, write_spec

TCM = {"model": "tcm", "options": {"deadline": 2.5}}


@pytest.fixture(scope="module")
def compared(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compared")
    free = write_spec(folder, "free", **TCM, simulate={"blocks": 2, "groups": {"a": 2, "b": 1}})
    truth = simulate(free)
    zero = write_spec(folder, "zero", **TCM, parameters={"kappa": {"fixed": 0}})
    stores = {
        "zero": plant(zero, near(truth, 0.03), unconverged=["b"]),
        "free": plant(free, near(truth, 0.03)),
    }
    return stores, truth, run("compare", zero.path, free.path)


def log_likelihoods(store, person):
    draws = store.person_draws(person)
    values = np.column_stack([draws[name].ravel() for name in store.study.names])
    return store.study.trace(person, values)["log_likelihood"][:, store.study.scored(person)]


@pytest.mark.parametrize(
    ("where", "people"),
    [
        ({"level": "overall"}, [0, 1, 2]),
        ({"level": "group", "group": "a"}, [0, 1]),
        ({"participant": "s03"}, [2]),
    ],
)
def test_criteria_equal_their_definitions(compared, where, people):
    stores, _, _ = compared
    pointwise = {}
    for name in ("free", "zero"):
        each = [log_likelihoods(stores[name], stores[name].study.people[index]) for index in people]
        both = np.concatenate(each, 1)
        pointwise[name], k, p_loo = array_stats.loo(both.T[:, None])
        difference = pointwise[name] - pointwise["free"]
        row = read(stores["zero"], "comparison", model=name, **where).row(0, named=True)
        expected = {
            "trials": both.shape[1],
            "elpd_loo": pointwise[name].sum(),
            "se_loo": np.sqrt(both.shape[1]) * pointwise[name].std(ddof=1),
            "p_loo": p_loo.sum(),
            "elpd_diff": difference.sum(),
            "se_diff": np.sqrt(both.shape[1]) * difference.std(ddof=1),
            "pareto_k_max": k.max(),
            "waic": -2 * (logsumexp(both, 0, b=1 / len(both)) - both.var(0, ddof=1)).sum(),
        }
        assert {key: row[key] for key in expected} == pytest.approx(expected, abs=0.01)
        deviance = -2 * both.sum(1).mean()
        assert row["p_dic"] >= deviance + 2 * sum(one.sum(1).max() for one in each) - 1e-6
        assert (row["dic"], row["bpic"]) == pytest.approx(
            (deviance + row["p_dic"], deviance + 2 * row["p_dic"])
        )
        assert row["converged"] == (name == "free" or 2 not in people)


def test_the_best_model_is_shown_first(compared):
    result = compared[2]
    assert [line.split()[0] for line in result.stdout.splitlines()] == ["model", "free", "zero"]
    assert "Not converged" in result.stderr


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"rt_min": 0.8}, "trials of 's01' against"),
        ({"exclude": {"participant": ["s02"]}}, "only one has participant 's02'"),
        ({"path": "slower.parquet"}, "the rt of 's01' differs"),
    ],
)
def test_fits_of_different_trials_are_refused(compared, tmp_path, data, message):
    stores, truth, _ = compared
    trials = pl.read_parquet(stores["free"].study.spec.data.path)
    trials.write_parquet(tmp_path / "trials.parquet")
    trials.with_columns(pl.col("rt") + 0.001).write_parquet(tmp_path / "slower.parquet")
    other = write_spec(tmp_path, "free", **TCM, data=data)
    plant(other, near(truth, 0.03))
    assert message in run("compare", other.path, stores["free"].study.spec.path, status=2).stderr
    assert not (other.output / "comparison.parquet").exists()
