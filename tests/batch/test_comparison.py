import numpy as np
import polars as pl
import pytest
from arviz_stats.base import array_stats
from scipy.special import logsumexp

from tests.batch.planted import near, plant, read, run, simulate, write_spec

TCM = {"model": "tcm", "pooling": "group", "options": {"deadline": 2.5}}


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
        by_person = [own.sum() for own in np.split(difference, np.cumsum([len(one.T) for one in each])[:-1])]
        sample = by_person if len(people) > 1 else difference
        row = read(stores["zero"], "comparison", model=name, **where).row(0, named=True)
        expected = {
            "trials": both.shape[1],
            "elpd_loo": pointwise[name].sum(),
            "se_loo": np.sqrt(both.shape[1]) * pointwise[name].std(ddof=1),
            "p_loo": p_loo.sum(),
            "elpd_diff": difference.sum(),
            "se_diff": np.sqrt(len(sample)) * np.std(sample, ddof=1),
            "se_diff_trials": np.sqrt(both.shape[1]) * difference.std(ddof=1),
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
        ({"rt_min": 0.351}, "one in data.score_where) is 0.351 s against 0.35 s"),
        (
            {"score_where": "rt < 2.499"},
            "the upper bound on RTs (in data.score_where) is 2.499 s against 2.5 s",
        ),
        ({"deadline": 2.6}, "options.deadline is 2.6 s against 2.5 s"),
        ({"score_where": "trial > 1"}, "trials of 's01' against"),
        ({"exclude": {"participant": ["s02"]}}, "only one has participant 's02'"),
        ({"path": "slower.parquet"}, "the rt of 's01' differs"),
    ],
)
def test_fits_of_different_trials_are_refused(compared, tmp_path, data, message):
    stores, truth, _ = compared
    trials = pl.read_parquet(stores["free"].study.spec.data.path)
    trials.write_parquet(tmp_path / "trials.parquet")
    trials.with_columns(pl.col("rt") + 0.001).write_parquet(tmp_path / "slower.parquet")
    keys = {**TCM, "options": {"deadline": data.get("deadline", 2.5)}}
    other = write_spec(
        tmp_path, "free", **keys, data={name: own for name, own in data.items() if name != "deadline"}
    )
    plant(other, near(truth, 0.03))
    assert message in run("compare", other.path, stores["free"].study.spec.path, status=2).stderr
    assert not (other.output / "comparison.parquet").exists()


@pytest.mark.parametrize("kappa", [0.1, 1])
def test_a_free_kappa_is_preferred_only_where_kappa_is_not_1(tmp_path, kappa):
    known = {"rho": 0.27, "lambda": 3.4, "tau": 0.13, "w": 0.53, "t0": 0.54}
    spread = dict.fromkeys([*known, "kappa"], 0)
    plan = {"blocks": 16, "groups": {"all": 1}, "values": {**known, "kappa": kappa}, "spread": spread}
    keys = {
        **TCM,
        "pooling": "none",
        "simulate": plan,
        "sampler": {"chains": 16, "burn_in": 200, "stop_early": True},
    }
    fixed = {name: {"fixed": value} for name, value in known.items()}
    free = write_spec(tmp_path, "free", **keys, parameters=fixed)
    one = write_spec(tmp_path, "one", **keys, parameters={**fixed, "kappa": {"fixed": 1}})
    simulate(free)
    for spec in (free, one):
        run("fit", spec.path, "--jobs", 1)
    run("compare", free.path, one.path)
    row = (
        pl.read_parquet(free.output / "comparison.parquet")
        .filter(level="overall", model="one")
        .row(0, named=True)
    )
    assert (row["elpd_diff"] < -2 * row["se_diff"]) == (kappa != 1)


def test_regressions_compare_only_on_one_scale(tmp_path):
    rng = np.random.default_rng(1)
    x = rng.integers(2, size=200)
    pl.DataFrame({"x": x, "rt": np.exp(rng.normal(0.3 * x, 0.2))}).write_parquet(tmp_path / "trials.parquet")
    sampler = {"chains": 16, "burn_in": 200, "stop_early": True}
    formulas = {"slope": "log(rt) ~ x", "flat": "log(rt) ~ 1", "raw": "rt ~ x"}
    paths = [
        write_spec(tmp_path, name, model="regression", options={"formula": formula}, sampler=sampler).path
        for name, formula in formulas.items()
    ]
    for path in paths:
        run("fit", path)
    assert "one is a model of 'linear log(rt)'" in run("compare", *paths, status=2).stderr
    run("compare", *paths[:2])
    rows = pl.read_parquet(tmp_path / "results/slope/comparison.parquet").filter(level="overall")
    assert rows["elpd_diff"][1] < -20
    for name in ("p_loo", "p_waic", "p_dic"):  # with weak priors, the number of parameters
        assert rows[name].to_list() == pytest.approx([3, 2], abs=0.7)
    run("predict", paths[0])
    rows = pl.read_parquet(tmp_path / "results/slope/predictions.parquet").filter(
        level="group", statistic="rt_mean", breakdown="x"
    )
    assert (
        rows["predicted"].to_list() == pytest.approx(rows["observed"].to_list(), rel=0.02) and len(rows) == 2
    )
