import polars as pl

from tests.cli.samples import CAR, SAMPLES, SWITCHING, run


def test_counts_and_measures_match_the_file():
    result = run("check", SWITCHING, data__exclude="{participant: [s01]}", data__score_where="trial > 1")
    trials = pl.read_csv(SAMPLES / "switching.csv")
    young = trials.filter(pl.col("group") == "young", pl.col("participant") != "s01")
    scored = young.filter(pl.col("trial") > 1)
    cued = pl.when(pl.col("task") == "moving").then("moving").otherwise("pointing")
    people = scored.group_by("participant").agg(right=(pl.col("response") == cued).mean(), rt=pl.median("rt"))
    expected = (
        f"young 4 60 {len(young):,} {len(scored):,} {people['right'].mean():.3g} {people['rt'].median():.3g}"
    )
    assert expected.split() in [line.split() for line in result.stdout.splitlines()]
    assert f"Excluded: {(trials['participant'] == 's01').sum()} trials, 1 whole participant" in result.stdout
    assert "Not scored: 135 outside data.score_where" in result.stdout
    assert "Cost: 9 units" in result.stdout


def test_too_many_stored_draws_are_refused(tmp_path):
    trial = pl.read_csv(SAMPLES / "car.csv")[:1].drop("participant")
    trial.join(pl.DataFrame({"participant": range(100)}), how="cross").write_csv(tmp_path / "many.csv")
    failed = run("check", CAR, data__path=tmp_path / "many.csv", sampler__thin=1, status=2)
    assert "over the limit of 1,000,000,000" in failed.stderr


def test_priors_are_shown():
    output = run("check", CAR, parameters="{kappa: {fixed: 0}, tau: {mu: 'normal(-2, 1)'}}").stdout
    assert "fixed at 0" in output
    assert "mu ~ normal(-2, 1)" in output


def test_gaps_and_unscored_people_are_noted(tmp_path):
    pl.read_csv(SAMPLES / "car.csv").filter(pl.col("trial") != 7).write_csv(tmp_path / "filtered.csv")
    notes = run(
        "check", CAR, data__path=tmp_path / "filtered.csv", data__score_where="participant != 's03'"
    ).stderr
    assert "Gaps in the trial numbers: 80 missing" in notes
    assert "No trial is scored for participant 's03'" in notes


def test_a_fixed_t0_above_some_rts_is_noted():
    fast = pl.read_csv(SAMPLES / "car.csv")["rt"].is_between(0.35, 0.9, closed="right").sum()
    assert f"only a guess can explain {fast:,} scored" in run("check", CAR, parameters__t0__fixed=0.9).stderr
    assert "only a guess" not in run("check", CAR, parameters__t0__fixed=0.3).stderr
