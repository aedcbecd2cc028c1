from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from scipy import stats

from cartsfit.analyses.terminal import terminal_tables
from cartsfit.analyses.thinning import thinned_draws
from cartsfit.models.task_switching.derived import over_practice, within_run
from tests.batch.planted import near, plant, read, simulate, write_spec

SHIFT = 0.15


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    """Training adds SHIFT to log a and to logit t0, which is little beside how people differ."""
    spec = write_spec(
        tmp_path_factory.mktemp("trained"),
        model="tcm",
        priors="published",
        options={"deadline": 2.5, "contaminant": 0.02},
        parameters={"kappa": {"fixed": 0.1}, "gamma": {"mu": "normal(5, 0.5)"}},
        simulate={"blocks": 1, "groups": {"young": 8, "older": 8}, "spread": {"a": 0.5, "t0": 0.5}},
    )
    truth = simulate(spec, conditions=["pre", "post"])

    def draws(study, person, name, noise):
        if name == "tau":  # the data say nothing beyond what the group does
            return -1 + 0.5 * noise
        shift = SHIFT * (person.condition == "post" and name in ("a", "t0"))
        return near(truth, 0.02)(study, person, name, noise) + shift

    return plant(spec, draws, unconverged=["older"])


@pytest.fixture(scope="module")
def practised(tmp_path_factory):
    groups = {"young": 4, "older": {"people": 3, "shift": {"theta_c": -0.2}}}
    spec = write_spec(
        tmp_path_factory.mktemp("practised"),
        model="task_switching",
        pooling="none",
        simulate={"games": 6, "groups": groups, "values": {"gamma_v": 2, "delta_v": -0.5}},
    )
    truth = simulate(spec)
    late = (pl.col("participant") == "s01") & (pl.col("game") > 4)
    pl.read_parquet(spec.data.path).filter(~late).write_parquet(spec.data.path)
    return plant(spec, near(truth, 0.02), unconverged=["s07"]), truth


def test_the_summary_describes_the_stored_draws(trained):
    draws = pl.read_parquet(trained.folder / "draws" / "participants").filter(
        participant="s03", condition="pre"
    )
    rows = read(trained, "summary", participant="s03", condition="pre")
    assert rows["parameter"].to_list() == list(trained.study.names)
    for row in rows.filter(pl.col("parameter") != "kappa").iter_rows(named=True):
        values = draws[row["parameter"]]
        assert (row["mean"], row["sd"], row["median"]) == pytest.approx(
            (values.mean(), values.std(), values.median())
        )
        assert values.is_between(row["hpd_low"], row["hpd_high"]).mean() == pytest.approx(0.95)
        assert 700 < row["ess_bulk"] < 1500 and 1 < row["rhat"] < 1.02
    fixed = rows.filter(parameter="kappa").row(0, named=True)
    assert (fixed["mean"], fixed["sd"], fixed["rhat"], fixed["contraction"]) == (0.1, 0, None, None)


def test_group_rows_are_named_by_how_they_were_made(trained):
    names = read(trained, "summary", level="group", group="young", condition="pre")["parameter"]
    pooled = ("rho", "lambda", "alpha", "gamma", "tau", "nu", "a", "w")
    assert set(names) == {f"{name}_{part}" for name in pooled for part in ("mu", "sigma")} | {"t0_mean"}
    people = read(trained, "summary", parameter="t0", group="young", condition="pre")["mean"]
    average = read(trained, "summary", parameter="t0_mean", group="young", condition="pre")
    half = stats.t(7).ppf(0.975) * people.std() / np.sqrt(8)
    assert average["mean"].item() == pytest.approx(people.mean(), abs=0.005)
    assert (average["hpd_high"] - average["hpd_low"]).item() == pytest.approx(2 * half, rel=0.02)


def test_flags_for_what_is_mostly_prior_or_in_conflict_with_it(trained):
    summary = read(trained, "summary")
    assert set(summary.filter("mostly_prior")["parameter"]) == {"tau"}
    assert set(summary.filter("prior_conflict")["parameter"]) == {"gamma_mu"}
    assert summary.filter(parameter="a")["contraction"].min() > 0.9


def test_medians_are_the_group_means_on_the_natural_scale(trained):
    mu = read(trained, "summary", parameter="a_mu").sort("group", "condition")
    medians = read(trained, "derived/medians", parameter="a_median").sort("group", "condition")
    assert medians["median"].to_list() == pytest.approx(mu["median"].exp().to_list(), rel=1e-4)


def test_conditions_are_paired_by_person(trained):
    across = read(trained, "contrasts", group_a="young", group_b="young", condition_a="post")
    a, t0, rho, sigma = (
        across.filter(parameter=name).row(0, named=True) for name in ("a_mu", "t0_mean", "rho_mu", "a_sigma")
    )
    assert a["paired"] and a["condition"] is None and a["condition_b"] == "pre" and not sigma["paired"]
    assert (a["pairs"], sigma["pairs"]) == (8, 0)
    # Posterior noise alone gives a standard error of 0.01, which counts once in the mean and once in the t.
    rng = np.random.default_rng(1)
    half = 0.01 * np.quantile(np.abs(rng.normal(size=10**5) + rng.standard_t(7, 10**5)), 0.95)
    assert (a["diff_hpd_low"], a["diff_hpd_high"]) == pytest.approx((SHIFT - half, SHIFT + half), abs=0.005)
    assert a["overlap"] > 0.4 and t0["diff_pct_above_zero"] == 100
    assert rho["diff_hpd_low"] < 0 < rho["diff_hpd_high"]


def test_groups_are_contrasted_within_each_condition(trained):
    between = read(trained, "contrasts", parameter="a_mu", group_a="older", group_b="young")
    assert between["condition"].to_list() == ["post", "pre"] and not between["paired"].any()
    older, young = read(trained, "summary", parameter="a_mu", condition="pre").sort("group")["mean"]
    assert between["diff_mean"][1] == pytest.approx(older - young)


def test_every_table_marks_what_did_not_converge(trained, practised):
    for store, count in ((trained, 7), (practised[0], 10)):
        paths = [
            store.folder / "summary.parquet",
            store.folder / "contrasts.parquet",
            *store.folder.glob("derived/*"),
        ]
        assert len(paths) == count
        for table in map(pl.read_parquet, paths):
            touched = pl.any_horizontal(pl.col("^group(_.)?$") == "older")
            if store is not trained and "participant" in table.columns:
                touched = touched & (pl.col("participant").fill_null("s07") == "s07")
            assert table.select(touched != pl.col("converged")).to_series().all()
            assert bool({"condition", "condition_a"} & set(table.columns)) == (store is trained)


def test_the_terminal_table(practised, trained):
    ((header, rows, _),) = terminal_tables(practised[0])
    assert header[1:5] == ["older (not converged)", "young", "older − young", "overlap"]
    low, median, high = (
        read(practised[0], "summary", group="young", parameter="theta_c_mean")
        .select("hpd_low", "median", "hpd_high")
        .row(0)
    )
    shown = [float(text.strip("[],")) for text in rows[0][2].split()]
    assert rows[0][0] == "theta_c_mean" and shown == pytest.approx([median, low, high], abs=0.05)
    centres, changes = terminal_tables(trained)
    remarks = {row[0]: row[-1] for row in centres.rows}
    assert remarks["gamma_median"] == "prior conflict" and remarks["t0_mean"] == ""
    paired = [f"{group}, post − pre (pairs: 8)" for group in ("older", "young")]
    assert changes.header[1:] == [*paired, "group × condition"]
    median = read(trained, "derived/medians", parameter="a_median", group="young", condition="pre")["median"]
    (shown,) = [row[2] for row in changes.rows if row[0] == "a_median"]
    assert float(shown.split()[0]) == pytest.approx(median.item() * np.expm1(SHIFT), rel=0.05)


def literal_curves(p, game):
    def at(start, name):
        return p[f"gamma_{name}"] + (start - p[f"gamma_{name}"]) * np.exp(
            -np.exp(p[f"delta_{name}"]) * (game - 1)
        )

    v, u, g, h = at(1, "v"), at(p["tau_u"], "u"), np.exp(at(p["tau_g"], "g")), np.exp(at(p["tau_h"], "h"))
    drift = np.mean([v * p["theta_c"] + u * p["theta_c"], v * p["theta_c"] + u * p["theta_o"]])
    slopes = {"slope_cued": g * (v - u) * np.exp(-g / 2), "slope_uncued": -h * (v - u) * np.exp(-h / 2)}
    return {"v": v, "u": u, "g": g, "h": h, **slopes, "drift": drift, "drift_scaled": drift / p["sigma"]}


def test_practice_curves_follow_the_equations_over_the_games_played(practised):
    store, truth = practised
    own = read(store, "derived/practice_participants")
    assert own.filter(participant="s01")["game"].unique().to_list() == [1, 2, 3, 4]
    for row in own.iter_rows(named=True):
        expected = literal_curves(truth[row["participant"]], row["game"])[row["quantity"]]
        assert row["median"] == pytest.approx(expected, rel=0.01)
    # Rates are averaged as logs.
    plain = pl.when(pl.col("quantity").first().is_in(["g", "h"])).then(pl.col("median").log().mean().exp())
    means = own.group_by("group", "quantity", "game").agg(
        plain=plain.otherwise(pl.col("median").mean()), count=pl.len()
    )
    groups = read(store, "derived/practice").join(means, on=["group", "quantity", "game"])
    assert len(groups) == 2 * 8 * 6 and (groups["people"] == groups["count"]).all()
    assert groups["median"].to_list() == pytest.approx(groups["plain"].to_list(), rel=0.01)


def test_activation_within_a_run_is_the_likelihoods(practised):
    store, _ = practised
    study, person = store.study, store.study.people[1]
    size = person.starts[1]
    columns = {name: values[:size] for name, values in person.columns.items()}
    columns["task"] = (np.arange(size) >= 20).astype(np.int32)
    person = replace(person, columns=columns, starts=person.starts[:2], wanted=person.wanted[:size])
    draws = thinned_draws(store, person, 3)
    traced = study.trace(person, np.column_stack([draws[name] for name in study.names]))
    for name, values in within_run(over_practice(study.model, draws, np.zeros(1))).items():
        assert pytest.approx(traced[name][:, 20:30]) == values[0].T


def test_the_share_ahead_counts_pairs_of_people(practised):
    store, truth = practised
    grid = read(store, "derived/ahead", quantity="drift", group_a="older", group_b="young")
    assert len(grid) == 36
    for row in grid.iter_rows(named=True):
        older, young = (
            np.array(
                [
                    literal_curves(p, game)["drift"]
                    for name, p in truth.items()
                    if p["group"] == group and (name != "s01" or game <= 4)
                ]
            )
            for group, game in (("older", row["game_a"]), ("young", row["game_b"]))
        )
        ratios = older[:, None] / young
        assert np.mean(ratios > 1.05) - 0.05 <= row["share"] <= np.mean(ratios > 0.95) + 0.05
    assert grid["share"].max() - grid["share"].min() > 0.2


def test_one_person_with_one_game(tmp_path):
    spec = write_spec(tmp_path, model="task_switching", simulate={"games": 1, "groups": {"all": 1}})
    store = plant(spec, near(simulate(spec), 0.1))
    contrasts = read(store, "contrasts")
    assert contrasts.is_empty() and contrasts.columns[:4] == ["parameter", "group_a", "group_b", "overlap"]
    assert read(store, "derived/practice", quantity="v").select("game", "mean").rows() == [
        (1, pytest.approx(1))
    ]
    assert terminal_tables(store)[0].rows[0][0] == "theta_c"
    average = read(store, "summary", parameter="theta_c_mean").row(0, named=True)
    assert average["median"] == pytest.approx(read(store, "summary", parameter="theta_c")["median"].item())
    assert average["hpd_low"] is average["sd"] is average["pct_above_zero"] is None


def test_the_interaction_is_the_difference_of_the_groups_changes(tmp_path):
    groups = {"young": 6, "older": 5}
    spec = write_spec(
        tmp_path, model="task_switching", pooling="none", simulate={"games": 1, "groups": groups}
    )
    truth = simulate(spec, conditions=["pre", "post"])
    trials = pl.read_parquet(spec.data.path)
    trials.remove(participant="s01", condition="post").write_parquet(spec.data.path)
    rng = np.random.default_rng(3)
    gains = {name: rng.normal(0.5 * (own["group"] == "young"), 0.1) for name, own in truth.items()}

    def draws(study, person, name, noise):
        gain = gains[person.participant] * (person.condition == "post" and name == "tau_g")
        return near(truth, 1e-4)(study, person, name, noise) + gain

    store = plant(spec, draws)
    young, older = (
        [gain for name, gain in gains.items() if truth[name]["group"] == group and name != "s01"]
        for group in groups
    )
    change = read(store, "contrasts", parameter="tau_g_mean", group_a="young", group_b="young").row(
        0, named=True
    )
    paired_t = stats.ttest_1samp(young, 0).confidence_interval()
    assert change["pairs"] == 5
    assert (change["diff_hpd_low"], change["diff_hpd_high"]) == pytest.approx(paired_t, abs=0.005)
    (row,) = read(store, "derived/interactions", parameter="tau_g_mean").to_dicts()
    assert [
        row[name] for name in ("group_a", "group_b", "condition_a", "condition_b", "pairs_a", "pairs_b")
    ] == [*("older", "young", "post", "pre", 5, 5)]
    welch = stats.ttest_ind(older, young, equal_var=False).confidence_interval()
    assert row["diff_median"] == pytest.approx(np.mean(older) - np.mean(young), abs=0.01)
    assert 1 < (row["diff_hpd_high"] - row["diff_hpd_low"]) / (welch.high - welch.low) < 1.35


@pytest.mark.parametrize("pooling", ["none", "group"])
def test_the_same_players_do_not_differ_by_how_long_they_played(tmp_path, pooling):
    plan = {"games": 12, "groups": {"long": 5}, "values": {"gamma_v": 3, "delta_v": -1.5}}
    spec = write_spec(tmp_path, model="task_switching", pooling=pooling, simulate=plan)
    truth, trials = simulate(spec), pl.read_parquet(spec.data.path).group_by("participant", "game").head(4)
    short = trials.filter(pl.col("game") <= 2).with_columns(
        pl.col("participant") + "b", group=pl.lit("short")
    )
    pl.concat([trials, short]).write_parquet(spec.data.path)
    store = plant(spec, near(truth | {f"{name}b": own for name, own in truth.items()}, 1e-4))
    own = read(store, "summary", parameter="theta_c_v_scaled").group_by("group").agg(pl.mean("median"))
    assert own["median"].max() > 1.5 * own["median"].min()
    for name in ("u_over_v_mean", "theta_c_v_scaled_mean"):
        long, short = read(store, "summary", parameter=name)["median"]
        assert long == pytest.approx(short, rel=0.002)
    # Pooled or not, the rows that scripts read are there.
    rows = set(read(store, "summary", level="group", group="long")["parameter"])
    assert rows >= {f"{each.name}_mean" for each in store.study.model.parameters}


def test_a_pooled_persons_short_record_does_not_pull_their_groups_ratios(tmp_path):
    plan = {"games": 12, "groups": {"all": 5}, "values": {"gamma_v": 3, "delta_v": -1.5}}
    found = []
    for last in (12, 1):
        (folder := tmp_path / str(last)).mkdir()
        spec = write_spec(folder, model="task_switching", simulate=plan)
        truth, trials = simulate(spec), pl.read_parquet(spec.data.path)
        kept = (pl.col("participant") != "s01") | (pl.col("game") <= last)
        trials.filter(kept).group_by("participant", "game").head(4).write_parquet(spec.data.path)
        store = plant(spec, near(truth, 1e-4))
        found.append(read(store, "summary", parameter="theta_c_v_scaled_mean")["median"].item())
    assert found[1] == pytest.approx(found[0], rel=0.002)


def test_many_groups_are_contrasted_with_the_first_and_one_person_has_no_interval(tmp_path):
    groups = {f"g{number:02}": 2 if number < 13 else 1 for number in range(14)}
    fixed = {name: {"fixed": 0.5} for name in ("rho", "lambda", "alpha", "kappa", "gamma", "tau", "nu", "w")}
    keys = {"model": "tcm", "options": {"deadline": 2.5}, "pooling": "group"}
    truth = simulate(write_spec(tmp_path, **keys, simulate={"blocks": 1, "groups": groups}))
    store = plant(write_spec(tmp_path, **keys, parameters=fixed), near(truth, 0.1))
    rows = read(store, "contrasts", parameter="a_mu")
    assert rows["group_a", "group_b"].rows() == [("g00", name) for name in list(groups)[1:]]
    assert rows["diff_hpd_low"].is_null().to_list() == [False] * 12 + [True]
    assert "contrasted with the first only" in terminal_tables(store)[0].notes[0]
    lone = read(store, "summary", level="group", group="g13")
    assert lone["hpd_low"].is_null().all() and lone["median"].is_not_null().all()
    assert read(store, "derived/medians", group="g13")["hpd_high"].is_null().all()


def test_what_only_the_priors_identify_is_mostly_prior(tmp_path):
    """The likelihood is flat in the common scale c of four parameters, so c's posterior is known exactly."""
    scaled = {"theta_c": 4.6, "theta_o": 0.1, "alpha": 2.6, "sigma": 1.0}
    spec = write_spec(
        tmp_path, model="task_switching", priors="published", simulate={"games": 1, "groups": {"all": 1}}
    )
    truth, rng = simulate(spec), np.random.default_rng(4)
    scales = stats.chi(4, scale=5 / np.hypot(4.6, 2.6)).rvs(5000, random_state=rng)
    scales = scales[scales < 1.9][:1000].reshape(20, 50)

    def draws(study, person, name, noise):
        if name in scaled:
            return study.linked(person, name, scaled[name] * scales * np.exp(0.01 * noise))
        return near(truth, 0.02)(study, person, name, noise)

    summary = read(plant(spec, draws), "summary", level="participant")
    assert set(summary.filter("mostly_prior")["parameter"]) == set(scaled)
    assert summary.filter(parameter="sigma")["contraction"].item() > 0.3
