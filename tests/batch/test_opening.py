"""Results open under the settings stored with them, and damage is named and mended."""

import os
import shutil
from dataclasses import replace

import polars as pl
import pytest

from cartsfit.errors import InputError
from cartsfit.fitting import designing
from cartsfit.fitting import study as studies
from cartsfit.models.task_switching.model import TaskSwitching
from cartsfit.spec.priors import parse_prior
from cartsfit.store.identity import recovery_digest, settings_of
from cartsfit.store.opening import open_results
from tests.batch.projects import PEOPLE, Project, meddle


@pytest.mark.parametrize("formulas", [{}, {"alpha": {"formula": "congruent + group"}}])
def test_new_defaults_change_no_stored_result(reference, tmp_path, monkeypatch, formulas):
    project = Project(tmp_path, pooling="group", parameters={"tau_u": {"mu": "normal(0, 2)"}, **formulas})
    project.fit("-j1")
    before, default = settings_of(project.study()), designing.with_default_priors

    def with_other_priors(parameter, link):
        usual = default(parameter, link)
        return usual if parameter.name in formulas else replace(usual, sigma=parse_prior("half_normal(7)"))

    monkeypatch.setattr(designing, "with_default_priors", with_other_priors)
    monkeypatch.setattr(TaskSwitching, "rt_min", 0.5)
    now = settings_of(project.study())
    assert now["rt_min"] != before["rt_min"] and now["parameters"]["tau_u"] != before["parameters"]["tau_u"]
    assert settings_of(open_results(project.spec()).study) == before
    assert "rt_min" in project.fit(status=2).stderr


def test_a_key_that_is_taken_out_of_the_spec_asks_for_its_default(project):
    project.fit("--set=parameters.tau_g.fixed=1", "-j1")
    with pytest.raises(InputError, match=r"parameters\.tau_g\.fixed: 1.0 there, not set now"):
        open_results(project.spec())


def cut_short(path):
    os.truncate(path, path.stat().st_size // 2)


def overwrite_in_place(path):
    """One digit of a text, or some bytes of a Parquet file's first values."""
    content = bytearray(path.read_bytes())
    if content.startswith(b"{\n"):
        content[content.index(b": 60") + 2] = ord("7")
    else:
        third = len(content) // 3
        content[third : third + 200] = bytes(byte ^ 1 for byte in content[third : third + 200])
    path.write_bytes(content)


@pytest.mark.parametrize("harm", [cut_short, overwrite_in_place, os.remove])
@pytest.mark.parametrize(
    ("pattern", "reader"),
    [
        ("draws/participants/p2_*", "summarize"),
        ("state/units/p2_*.json", "predict"),
        ("manifest.json", "report"),
        ("summary.parquet", "report"),
        ("state/units/p2_*.summary", None),
        ("state/origin.json", None),
    ],
)
def test_a_damaged_file_is_named_and_fit_mends_it(fitted, reference, monkeypatch, pattern, reader, harm):
    (path,) = fitted.output.glob(pattern)
    harm(path)
    if reader:
        message = fitted.run(reader, "-j1", status=1).stderr
        assert path.name in message or (harm is os.remove and "'p2'" in message)
    meddle(monkeypatch, lambda run, who: os._exit(1))  # the checkpoints spare any sampling
    fitted.fit("-j1")
    assert fitted.draws() == reference.draws()
    assert pl.read_parquet(fitted.output / "summary.parquet").equals(
        pl.read_parquet(reference.output / "summary.parquet")
    )
    assert open_results(fitted.spec()).files.read_manifest()["spec"] == reference.manifest()["spec"]


@pytest.mark.parametrize("harm", [cut_short, overwrite_in_place])
def test_a_damaged_checkpoint_is_not_continued(fitted, reference, harm):
    for pattern in ("draws/participants/p2_*", "state/units/p2_*.checkpoint"):
        harm(next(fitted.output.glob(pattern)))
    assert fitted.states()["p2"] == "damaged"
    assert "damaged, and is made again" in fitted.fit("-j1").stderr
    assert fitted.draws() == reference.draws()


def test_the_manifest_holds_the_hash_of_what_was_read(project, reference, monkeypatch):
    meddle(monkeypatch, lambda run, who: (project.folder / "trials.csv").write_text("edited"))
    project.fit("-j1")
    assert project.manifest()["data_hashes"] == reference.manifest()["data_hashes"]


def test_no_file_names_a_path_outside_the_project(reference, tmp_path, monkeypatch):
    private = tmp_path / "home of someone"
    private.mkdir()
    shutil.copy(reference.folder / "trials.csv", private)
    project = Project(tmp_path / "project", data={"path": str(private / "trials.csv")})

    def leaks():
        contents = {path: path.read_bytes() for path in project.output.rglob("*") if path.is_file()}
        words = (b"someone", os.fsencode(tmp_path), os.fsencode(os.path.dirname(studies.__file__)))  # noqa: PTH120
        return [path.name for path, content in contents.items() if any(word in content for word in words)]

    def fail(run, who):
        raise ValueError(f"no luck with {private / 'trials.csv'}")

    meddle(monkeypatch, fail)
    project.fit("-j1", status=1)
    assert list(project.output.glob("state/units/*.failure")) and not leaks()
    monkeypatch.undo()
    project.fit("-j1")
    assert not leaks() and next(iter(project.manifest()["data_hashes"])).endswith("/trials.csv")


def test_a_recovery_belongs_to_its_data_unless_it_has_a_design_of_its_own(project):
    own_design = "simulate.groups.all=3"
    before = [recovery_digest(project.study(*changes)) for changes in ([], [own_design])]
    project.write_trials(PEOPLE, changed=["p2"])
    after = [recovery_digest(project.study(*changes)) for changes in ([], [own_design])]
    assert before[0] != after[0] and before[1] == after[1] != after[0]
