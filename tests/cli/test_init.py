import re

import pytest

from tests.cli.samples import SAMPLES, run


@pytest.mark.parametrize("task", ["car", "switching", "diffusion"])
def test_what_init_writes_runs(tmp_path, task):
    folder = tmp_path / "my study"
    run("init", task, folder)
    assert (folder / "trials.csv").read_bytes() == (SAMPLES / f"{task}.csv").read_bytes()
    output = run("check", folder / "config.yaml").stdout
    assert "young" in output
    assert "older" in output


@pytest.mark.parametrize("task", ["car", "switching", "diffusion"])
def test_the_commented_keys_are_valid(tmp_path, task):
    run("init", task, tmp_path)
    config = tmp_path / "config.yaml"
    config.write_text(re.sub(r"^( *)# ( *\w+:( |$))", r"\1\2", config.read_text(), flags=re.MULTILINE))
    assert "fixed at" in run("check", config, data="{path: trials.csv}").stdout


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "trials.csv").write_text("mine")
    assert "would be lost" in run("init", "car", tmp_path, status=2).stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
