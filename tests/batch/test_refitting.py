"""What a second `fit` keeps, redoes and refuses."""

import json
import shutil

import pytest

from cartsfit.errors import InputError, RunError
from cartsfit.fitting.study import Study
from cartsfit.store.folder import Folder
from cartsfit.store.opening import open_results
from tests.batch.projects import PEOPLE, Project, iteration, meddle

LONGER = ["--set", "sampler.iterations=90"]


def rewritten(project, *arguments):
    before = project.written()
    project.fit(*arguments)
    return {name for name, writing in project.written().items() if before.get(name) != writing}


def everything(project):
    return {path: path.read_bytes() for path in project.output.rglob("*") if path.is_file()}


def test_only_new_and_changed_people_are_fitted(fitted, tmp_path):
    assert rewritten(fitted, "--set", "slurm.time=5") == set()
    people = {"000": "young", **PEOPLE, "p4": "young"}
    fitted.write_trials(people, changed=["p2"])
    assert fitted.states() == {
        "000": "pending",
        "007": "unconverged",
        "p2": "stale",
        "p3": "unconverged",
        "p4": "stale",
    }
    with pytest.raises(RunError, match="'000', 'p2', 'p4'"):
        open_results(fitted.spec())
    assert rewritten(fitted) == {"000", "p2", "p4"}
    fresh = Project(tmp_path / "fresh")
    fresh.write_trials(people, changed=["p2"])
    fresh.fit()
    assert fitted.draws() == fresh.draws()


def test_a_new_member_refits_that_group_alone(reference, tmp_path):
    project = Project(tmp_path, pooling="group")
    project.fit()
    project.write_trials({**PEOPLE, "p5": "older"})
    assert rewritten(project) == {"older", "p3", "p4", "p5"}


def test_people_who_vanish_from_the_data_are_named_and_removed_only_by_force(fitted):
    fitted.write_trials({"007": "young", "p3": "older"})
    before = everything(fitted)
    for command in ("fit", "slurm", "summarize", "predict", "report"):
        assert "no longer in the data: 'p2', 'p4'" in fitted.run(command, status=2).stderr
    assert everything(fitted) == before
    assert "Removing the results of those no longer in the data: 'p2', 'p4'" in fitted.fit("--force").stderr
    assert set(fitted.written()) == {"007", "p3"} and len(fitted.manifest()["units"]) == 2


@pytest.mark.parametrize("pooling", ["none", "group"])
def test_nothing_of_an_excluded_person_stays(reference, tmp_path, pooling):
    project = Project(tmp_path, {"leaver": "all", "p2": "all", "p3": "all"}, pooling=pooling)
    project.fit("-j1")
    project.run("predict", "-j1", "--draws=40")
    change = "--set=data.exclude.participant=leaver"
    for command in ("summarize", "predict", "report"):
        assert "data.exclude.participant" in project.run(command, change, status=2).stderr
    assert "predictions.parquet" in project.fit(change, "--force", "-j1").stderr
    fresh = Project(tmp_path / "fresh", {"p2": "all", "p3": "all"}, pooling=pooling)
    fresh.fit("-j1")
    assert project.draws() == fresh.draws()
    names = [{path.relative_to(each.output) for path in everything(each)} for each in (project, fresh)]
    assert names[0] == names[1]
    naming = {path.name for path, content in everything(project).items() if b"leaver" in content}
    assert naming == {"manifest.json", "origin.json"}  # as the spec's data.exclude


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ("sampler.seed=2", "sampler.seed: 1 there, 2 now"),
        ("options.contaminant=0.1", 'options.contaminant: "estimate" there, 0.1 now'),
        ("parameters.tau_g.fixed=1", "parameters.tau_g.fixed: not set there, 1.0 now"),
        ("pooling=group", 'pooling: "none" there, "group" now'),
        ("sampler.iterations=50", "sampler.iterations: 60 there, 50 now"),
        ("data.score_where=rt < 1", 'data.score_where: not set there, "rt < 1" now'),
    ],
)
def test_another_spec_needs_force_and_then_leaves_no_trace_of_the_first(fitted, tmp_path, change, named):
    before = everything(fitted)
    for command in (["fit"], ["fit", "--shard", "0/2"], ["slurm"]):
        message = fitted.run(*command, "--set", change, status=2).stderr
        assert named in message and "--force" in message
    assert named in fitted.run("status", "--set", change).stderr
    with pytest.raises((InputError, RunError)):
        open_results(fitted.spec(change))
    assert everything(fitted) == before

    for index in range(2):
        fitted.fit("--set", change, "--force", "--shard", f"{index}/2")
        assert not fitted.looks_finished()
    fresh = Project(tmp_path / "fresh")
    fresh.fit("--set", change)
    assert fitted.draws() == fresh.draws()


def test_force_keeps_what_still_matches(fitted):
    change = ["--set", "data.exclude.participant=p2"]
    assert "data.exclude.participant" in fitted.fit(*change, status=2).stderr
    assert rewritten(fitted, *change, "--force") == set()
    assert set(fitted.written()) == {"007", "p3", "p4"}


def test_analyses_go_only_when_the_draws_change(fitted):
    analyses = [fitted.output / name for name in ("report.html", "predictions.parquet")]
    for path in analyses:
        with Folder(fitted.output).writing(path) as temporary:
            temporary.write_text("an analysis")
    fitted.fit()
    assert all(path.exists() for path in analyses)
    fitted.write_trials(PEOPLE, changed=["p2"])
    fitted.fit()
    assert not any(path.exists() for path in analyses)


def test_the_same_trials_under_another_name_need_no_force(fitted):
    shutil.copy(fitted.folder / "trials.csv", fitted.folder / "copy.csv")
    assert rewritten(fitted, "--set", "data.path=copy.csv") == set()


@pytest.mark.parametrize("longer", [LONGER, ["--set", "sampler.max_iterations=90"]])
def test_a_longer_run_goes_on_to_the_draws_of_an_unbroken_one(fitted, tmp_path, monkeypatch, longer):
    fresh = Project(tmp_path / "fresh")
    fresh.fit(*longer)

    def never_from_the_start(run, who):
        assert iteration(run) >= 60

    meddle(monkeypatch, never_from_the_start)
    assert set(fitted.states(*longer).values()) == {"stale"}
    fitted.fit(*longer)
    assert fitted.draws() == fresh.draws()
    assert {unit["iterations"] for unit in fitted.manifest()["units"]} == {90}


def test_results_of_other_code_open_but_are_neither_added_to_nor_replaced_unasked(fitted, monkeypatch):
    monkeypatch.setattr(Study, "versions", "a later release")
    fitted.run("summarize", "--allow-unconverged")
    assert "another version" in fitted.fit(status=2).stderr
    assert rewritten(fitted, "--force") == set(PEOPLE)


def test_an_edited_model_file_invalidates_its_results(reference, tmp_path):
    source = (
        "from cartsfit.models.task_switching import model\n\nclass Mine(model.TaskSwitching):\n    pass\n"
    )
    project = Project(tmp_path, {"p1": "all"}, model="mine.py")
    (tmp_path / "mine.py").write_text(source)
    assert rewritten(project, "--jobs", "1") == {"p1"}
    (tmp_path / "mine.py").write_text(source + "# edited\n")
    assert project.states() == {"p1": "stale"}
    assert "model file changed" in project.run("summarize", status=1).stderr


def test_results_of_unknown_origin_and_a_users_own_files_are_kept(fitted):
    own = [fitted.output / "notes.txt", fitted.output / "draws" / "participants" / "notes.txt"]
    for path in own:
        path.write_text("mine")
    shutil.rmtree(fitted.output / "state")
    assert "nothing there says which spec" in fitted.fit(status=2).stderr
    assert len(fitted.draws()) == 4
    fitted.fit("--force")
    assert all(path.read_text() == "mine" for path in own)


def test_a_later_format_is_left_alone(fitted):
    origin = fitted.output / "state" / "origin.json"
    origin.write_text(json.dumps({"format_version": 3}))
    assert "upgrade cartsfit" in fitted.fit("--force", status=2).stderr
