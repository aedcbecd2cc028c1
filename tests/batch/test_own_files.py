"""No command deletes or overwrites a file that cartsfit did not write."""

import random
import shutil
from pathlib import Path

import polars as pl
import pytest

from cartsfit.errors import InputError
from cartsfit.store.folder import Folder
from tests.batch.projects import PEOPLE, Project

PLACES = ("", "derived", "figures", "slurm", "slurm/logs", "draws", "draws/participants", "state/units")
NAMES = (
    "notes.txt",
    "mine.parquet",
    "mine.json",
    "figure.png",
    "predictions_by_hand.parquet",
    "recovery_old.parquet",
    ".mine.tmp",
    "run.lock",
)


def plant(output, rng):
    """Files with names like ours, and renamed copies of ours."""
    planted = {output / place / name: rng.randbytes(rng.randrange(200)) for place in PLACES for name in NAMES}
    for path in [path for path in output.rglob("*.*") if path.is_file()]:
        copies = [f"old-{path.name}", f"{path.stem}_old{path.suffix}"]
        planted |= {path.with_name(name): path.read_bytes() for name in copies}
    for path, content in planted.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    return planted


def changed(planted):
    return [path for path, content in planted.items() if not path.exists() or path.read_bytes() != content]


@pytest.mark.parametrize("output", [".", "results/config"])
def test_planted_files_survive_every_command(reference, tmp_path, output):
    rng = random.Random(output)
    project = Project(tmp_path, {"p1": "young", "p2": "older"}, output=output)
    project.output = tmp_path / output
    other = tmp_path / "other.yaml"
    other.write_text(project.config.read_text())
    project.fit("-j1")
    project.run("predict", "-j1", "--draws=40", "--by=task")
    planted = plant(project.output, rng) | {path: path.read_bytes() for path in tmp_path.glob("*.[cy]*")}
    fit = ["fit", "--allow-unconverged", "-j1"]
    commands = [
        ["check"],
        ["status"],
        ["slurm"],
        fit,
        ["summarize", "--allow-unconverged", "-j1"],
        ["predict", "-j1", "--draws=40"],
        ["compare", str(other), "-j1", "--draws=40"],
        ["evaluate", "-o", str(tmp_path / "evaluated.csv")],
        ["simulate", "-o", str(tmp_path / "simulated.csv")],
        ["recover", "-n1", "-j1"],
        *[["report", "-j1"]] * (output == "."),
    ]
    forced = [
        [*fit, "--force", "--set=data.exclude.participant=p2"],
        [*fit, "--force", "--set=sampler.seed=2", "--shard=0/2"],
        ["slurm", "--force", "--set=sampler.seed=3"],
        [*fit, "--force", "--set=sampler.seed=3"],
    ]
    for command in [*rng.sample(commands, len(commands)), *forced]:
        project.run(*command)
        assert not changed(planted), command


@pytest.mark.parametrize("name", ["summary.parquet", "manifest.json", "state/origin.json", "people.parquet"])
def test_a_users_file_with_one_of_our_names_is_refused_before_the_work(project, name):
    path = project.output / name
    path.parent.mkdir(parents=True)
    pl.DataFrame({"mine": [1]}).write_parquet(path)
    content = path.read_bytes()
    assert f"{path} is in the way" in project.fit("--force", status=2).stderr
    assert path.read_bytes() == content and not project.draws()


def test_a_file_of_ours_that_the_user_edited_or_replaced_is_theirs(fitted):
    fitted.run("slurm")
    script, summary = fitted.output / "slurm" / "summarize.sh", fitted.output / "summary.parquet"
    script.write_text(script.read_text().replace("set -e\n", ""))
    pl.read_parquet(summary).head(3).write_parquet(summary, use_pyarrow=True)
    kept = {path: path.read_bytes() for path in (script, summary)}
    assert "summary.parquet is in the way" in fitted.run("summarize", status=2).stderr
    assert "summary.parquet is in the way" in fitted.fit("--force", status=2).stderr
    summary.rename(summary.with_name("mine.parquet"))
    assert "summarize.sh is in the way" in fitted.run("slurm", status=2).stderr
    summary.with_name("mine.parquet").rename(summary)
    assert not changed(kept)


def test_a_link_is_never_ours(tmp_path):
    folder = Folder(tmp_path)
    folder.write_json("manifest.json", {})
    (tmp_path / "manifest.json").rename(tmp_path / "kept.json")
    (tmp_path / "manifest.json").symlink_to("kept.json")
    folder.remove(["manifest.json"])
    with pytest.raises(InputError, match="in the way"):
        folder.write_json("manifest.json", {})
    assert (tmp_path / "manifest.json").is_symlink()


def test_without_receipts_exactly_our_files_are_recognised(tmp_path):
    stored = [path.parents[1] for path in Path(__file__).parent.glob("*/stored/*/state/origin.json")]
    for index, source in enumerate(stored):
        folder = Folder(shutil.copytree(source, tmp_path / str(index)))
        ours = {path for path in folder.root.rglob("*") if path.is_file() and path.name != "door"}
        plant(folder.root, random.Random(index))
        assert set(folder.find("**/*")) == ours
    assert stored


def test_results_are_replaced_after_their_receipts_are_lost(fitted):
    shutil.rmtree(fitted.output / "state" / "written")
    fitted.fit("--force", "--set=data.exclude.participant=p2")
    assert set(fitted.written()) == set(PEOPLE) - {"p2"}
