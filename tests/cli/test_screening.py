"""Who stops a fit, who is only named, and what lets the fit go on."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from cartsfit.analyses.screening import people_table, screen
from cartsfit.fitting.study import load_study
from cartsfit.spec.loading import load_spec
from tests.cli.samples import CAR, SWITCHING, run


def person(name, trials=100, correct=90):
    index = np.arange(trials)
    design = {"game": index // 20 + 1, "task": np.where(index % 3, "a", "b"), "congruent": index % 2}
    return pd.DataFrame(
        {"participant": name, **design, "correct": 1 * (index < correct), "rt": 0.5 + index / 100}
    )


def project(folder, *people):
    pd.concat([person("usual"), *people]).to_csv(folder / "trials.csv", index=False)
    (folder / "spec.yaml").write_text(
        "model: task_switching\ndata: {path: trials.csv}\noptions: {deadline: none}"
    )
    return folder / "spec.yaml"


def screened(folder, *people, overrides=()):
    rows = screen(load_study(load_spec(project(folder, *people), overrides)))
    return {row.participant: row for row in rows}


def test_below_chance_is_the_binomial_test_over_all_people(tmp_path):
    rows = screened(tmp_path, *(person(str(hits), correct=hits) for hits in range(24, 66)))
    for hits in range(24, 66):
        below = binomtest(hits, 100, alternative="less").pvalue < 0.001 / 43
        above = binomtest(hits, 100, alternative="greater").pvalue <= 0.05
        assert (bool(rows[str(hits)].problem), bool(rows[str(hits)].oddity)) == (
            below,
            not below and not above,
        )


def test_lesser_oddities_are_no_problems(tmp_path):
    slow = person("slow").assign(rt=lambda trials: trials.rt.mask(trials.index % 4 == 0))
    paused = person("paused").assign(rt=lambda trials: trials.rt.mask(trials.index % 30 == 0, 999))
    rows = screened(tmp_path, slow, paused, person("brief", trials=8))
    assert {name: (row.problem, row.oddity) for name, row in rows.items()} == {
        "brief": (None, "only 8 scored trial(s)"),
        "paused": (None, None),
        "slow": (None, "25% timeouts"),
        "usual": (None, None),
    }


@pytest.mark.parametrize("games", [[2, 5], [1, 2, 4]])
@pytest.mark.parametrize("unit", ["s", "ms"])
def test_games_in_another_unit_are_named(tmp_path, games, unit):
    mixed = person("usual")
    mixed["rt"] *= np.where(mixed.game.isin(games) == (unit == "s"), 1000, 1)
    spec = project(tmp_path)
    mixed.to_csv(tmp_path / "trials.csv", index=False)
    (row,) = screen(load_study(load_spec(spec, [f"data.rt_unit={unit}"])))
    assert f"another unit in game {', '.join(map(str, games))} (" in row.problem
    if unit == "s":  # those RTs are past any deadline too
        stopped = run("fit", spec, options__deadline=2.5, status=2).stderr
        assert f"'usual' {row.problem}" in stopped
        run("check", spec, options__deadline=2.5, data__exclude__game=games)
    (row,) = screen(load_study(load_spec(spec, [f"data.rt_unit={unit}", "data.columns.game=null"])))
    assert "another unit in" in row.problem
    (row,) = screen(load_study(load_spec(spec, [f"data.rt_unit={unit}", f"data.exclude.game={games}"])))
    assert row.problem is None


@pytest.mark.parametrize("command", ["fit", "slurm"])
def test_a_fit_waits_for_a_decision_on_each_person(tmp_path, command):
    spec = project(tmp_path, person("swapped", correct=7), person("silent").assign(rt=np.nan))
    stopped = run(command, spec, status=2).stderr
    assert "'swapped' is below chance (7% correct of 100" in stopped
    assert "'silent' never responds" in stopped
    assert "'swapped'" not in run(command, spec, data__accept="swapped", status=2).stderr
    assert not (tmp_path / "results").exists()
    assert "will stop" in run("check", spec).stderr
    decided = run("check", spec, data__accept="swapped", data__exclude="{participant: silent}").stderr
    assert "will stop" not in decided
    assert "data.accept: 'swapped' is below chance" in decided


def test_the_table_matches_the_file(tmp_path):
    slow = person("slow", trials=40, correct=30)
    slow.loc[[0, 39], "rt"] = np.nan
    first, _ = people_table(load_study(load_spec(project(tmp_path, slow)))).to_pylist()
    expected = {"trials": 40, "scored": 38, "timeouts": 2, "accuracy": 29 / 38, "median_rt": slow.rt.median()}
    expected |= {"fastest_rt": 0.51, "slowest_rt": 0.88}
    assert {name: first[name] for name in expected} == pytest.approx(expected)


def test_check_lists_only_the_odd_among_many(tmp_path):
    spec = project(tmp_path, person("swapped", 40, 0), *(person(f"p{n}", 40) for n in range(200)))
    listed = run("check", spec).stdout
    assert "swapped" in listed
    assert "p199" not in listed
    assert "p199" in run("check", spec, "--all-people").stdout


@pytest.mark.parametrize("sample", [CAR, SWITCHING])
def test_the_samples_are_clean(sample):
    assert not any(row.problem or row.oddity for row in screen(load_study(load_spec(sample))))
