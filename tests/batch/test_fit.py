"""What `fit` and `summarize` write, and that it does not depend on how the work is divided."""

import hashlib

import numpy as np
import polars as pl
import pyarrow.parquet as pq
import pytest
from polars.testing import assert_frame_equal

from cartsfit.fitting.run import UnitRun
from cartsfit.store.opening import open_results
from tests.batch.projects import PEOPLE, Project


@pytest.mark.parametrize("name", ["reference", "grouped"])
def test_workers_threads_and_shards_give_the_same_draws_and_tables(name, request, tmp_path):
    original = request.getfixturevalue(name)
    for way, runs in {
        "two workers": [["--jobs", "2"]],
        "spare threads": [["--jobs", "9"]],
        "three shards": [["--shard", f"{index}/3"] for index in (2, 0, 1)],
    }.items():
        output = tmp_path / way
        for arguments in runs:
            original.fit("--set", f"output={output}", *arguments)
        if way == "three shards":
            assert not (output / "manifest.json").exists()
            original.run("summarize", "--allow-unconverged", "--set", f"output={output}")
        files = [path.relative_to(original.output) for path in original.output.rglob("*.parquet")]
        assert sorted(files) == sorted(path.relative_to(output) for path in output.rglob("*.parquet"))
        for file in files:
            assert pq.read_table(output / file).equals(pq.read_table(original.output / file)), (way, file)


def test_stored_draws_are_those_of_the_run(grouped):
    study = grouped.study()
    store = open_results(study.spec)
    unit = next(unit for unit in store.units if unit.label == "young (pre)")
    run = UnitRun(study.subset(unit.people))
    while not run.finished:
        run.advance(1)
    result = run.result()

    people = pl.read_parquet(grouped.output / "draws" / "participants")
    rows = people.filter(participant="p2", condition="pre", chain=5).sort("draw")
    assert rows["group"].unique().to_list() == ["young"]
    for name, values in result.draws.items():
        np.testing.assert_array_equal(rows[name], values[1, 5])
        np.testing.assert_array_equal(store.person_draws(unit.people[1])[name], values[1])
    assert (rows["sigma"] == 1).all() and not rows["converged"].any()

    groups = pl.read_parquet(grouped.output / "draws" / "groups")
    rows = groups.filter(group="young", condition="pre", chain=5).sort("draw")
    assert result.group_draws
    for name, values in result.group_draws.items():
        np.testing.assert_array_equal(rows[name], values[5])


def test_unconverged_results_are_written_named_and_give_status_3(fitted):
    for command in ("fit", "summarize"):
        (fitted.output / "manifest.json").unlink()
        message = fitted.run(command, status=3).stderr
        assert "Not converged: 4 of 4" in message and "'p2': " in message
        assert fitted.manifest()["converged"] is False
    fitted.run("fit", "--shard", "1/2", status=3)
    fitted.run("fit", "--shard", "5/9")


def test_a_converged_fit_exits_0_and_ignores_a_changed_upper_limit(tmp_path):
    fixed = {"theta_c": 3, "theta_o": 0.5, "tau_u": 0.3, "tau_g": 0, "tau_h": 0, "sigma": 1, "t0": 0.2}
    parameters = {name: {"fixed": value} for name, value in fixed.items()}
    sampler = {"chains": 32, "iterations": 300, "burn_in": 100}
    project = Project(tmp_path, {"p1": "all"}, parameters=parameters, sampler=sampler)
    assert "Converged: 1 of 1 unit" in project.run("fit").stderr
    assert project.states() == {"p1": "done"} and project.manifest()["converged"]
    for limit in (5000, 20000):
        assert "Nothing to fit" in project.run("fit", "--set", f"sampler.max_iterations={limit}").stderr


def test_summarize_rebuilds_the_tables_from_the_draws_alone(fitted, reference):
    for pattern in ("*.parquet", "state/units/*.summary", "state/units/*.checkpoint"):
        for path in fitted.output.glob(pattern):
            path.unlink()
    fitted.run("summarize", status=3)
    for name in ("summary.parquet", "contrasts.parquet"):
        assert_frame_equal(pl.read_parquet(fitted.output / name), pl.read_parquet(reference.output / name))


def test_summarize_names_missing_units_and_leaves_nothing_that_looks_finished(project):
    assert "4 of 4 units" in project.run("summarize", status=1).stderr
    assert not project.output.exists()
    project.fit("--shard", "0/2")
    assert "2 of 4 units: 'p2', 'p4'" in project.run("summarize", status=1).stderr
    assert not project.looks_finished()
    partial = project.output / "summary.partial.parquet"
    assert set(pl.read_parquet(partial)["participant"]) == {"007", "p3"}
    assert project.states() == {"007": "unconverged", "p2": "pending", "p3": "unconverged", "p4": "pending"}
    assert "Fitting 2 units" in project.fit().stderr
    assert project.looks_finished() and not partial.exists()


def test_labels_stay_text(reference, tmp_path):
    labels = [
        "../../escape",
        "$(touch x)",
        "<script>",
        'it\'s "so"',
        "a/b",
        "a b",
        "Zoë",
        "张三",
        "_1",
        "k=v",
    ]
    project = Project(tmp_path / "a b's $(x)", {label: label for label in labels})
    project.fit()
    draws = pl.read_parquet(project.output / "draws" / "participants")
    assert set(draws["participant"]) == set(draws["group"]) == set(labels)
    assert pq.read_table(project.output / "draws" / "participants").num_rows == len(draws)
    assert {unit["label"] for unit in project.manifest()["units"]} == set(labels)
    outside = [
        path.name for path in tmp_path.rglob("*") if path.is_file() and project.output not in path.parents
    ]
    assert sorted(outside) == ["config.yaml", "trials.csv"]


@pytest.mark.parametrize("shard", ["3/3", "1", "-1/2", "0/0", "a/b"])
def test_a_bad_shard_is_refused(project, shard):
    assert "I from 0" in project.fit("--shard", shard, status=2).stderr


def test_too_many_stored_draws_are_refused_before_fitting(tmp_path):
    people = {f"p{index}": "all" for index in range(80)}
    project = Project(tmp_path, people, pooling="group", sampler={"chains": 200, "thin": 1})
    for command in ("fit", "slurm"):
        assert "over the limit of 1,000,000,000" in project.run(command, status=2).stderr
    assert not project.output.exists()


def test_the_manifest_describes_every_unit(reference):
    manifest = reference.manifest()
    assert {unit["label"]: unit["group"] for unit in manifest["units"]} == PEOPLE
    assert all(unit["seconds"] > 0 and unit["iterations"] == 60 for unit in manifest["units"])
    content = (reference.folder / "trials.csv").read_bytes()
    assert manifest["data_hashes"] == {"trials.csv": hashlib.sha256(content).hexdigest()}
    assert manifest["packages"]["numpy"] == np.__version__
    assert manifest["spec"]["options"]["contaminant"] == "estimate"


def test_a_person_with_no_scored_trial_is_named_and_changes_no_group_result(tmp_path):
    unscored, absent = Project(tmp_path / "unscored"), Project(tmp_path / "absent")
    assert (
        "No trial is scored for participant 'p2'"
        in unscored.fit("--set=data.score_where=participant != 'p2'").stderr
    )
    absent.fit("--set=data.exclude.participant=p2")
    for name in ("summary", "contrasts", "derived/practice", "derived/activation", "derived/ahead"):
        tables = [pl.read_parquet(project.output / f"{name}.parquet") for project in (unscored, absent)]
        if name == "summary":
            tables = [table.filter(level="group") for table in tables]
        assert len(tables[0]) and tables[0].equals(tables[1]), name


def test_too_many_groups_are_refused_before_fitting(tmp_path):
    project = Project(tmp_path, {f"p{index}": f"g{index}" for index in range(501)})
    for command in ("check", "fit"):
        assert "501 groups × conditions is over the limit of 500" in project.run(command, status=2).stderr
    assert not project.output.exists()
