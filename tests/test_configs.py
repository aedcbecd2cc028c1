"""The papers' specs, and the Makefile that runs them."""

import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from cartsfit.fitting.study import load_study
from cartsfit.spec.loading import load_spec
from tests.batch.planted import run

CONFIGS = Path(__file__).parents[1] / "configs"
SPECS = [
    str(path.relative_to(CONFIGS))
    for study in ("car", "switching")
    for path in sorted(CONFIGS.glob(f"{study}/*.yaml"))
    if path.stem != "simulation"
]
SMALL = ("YOUNG=2", "OLDER=2", "BLOCKS=1", "PER_AGE=1", "GAMES=2", "LONG_PER_AGE=2", "LONG_GAMES=5")

pytestmark = pytest.mark.skipif(not shutil.which("make"), reason="no make on PATH")


def planned(folder, *arguments):
    command = ["make", "--dry-run", "--no-print-directory", *SMALL, *arguments]
    text = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    return [shlex.split(line)[1:] for line in text.replace("\\\n", "").splitlines()]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    copy = tmp_path_factory.mktemp("copy") / "configs"
    shutil.copytree(CONFIGS, copy, ignore=shutil.ignore_patterns("results"))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(copy)
        for command in planned(
            copy,
            "results/car/trials.parquet",
            *(f"results/switching/{n}trials.parquet" for n in ("", "long_")),
        ):
            run(*command)
    return copy


@pytest.mark.parametrize("name", SPECS)
def test_each_spec_reads_the_simulated_trials(folder, name):
    study = load_study(load_spec(folder / name))
    assert len(study.people) == (4 if name.startswith("car") else 6)
    assert study.spec.output == folder.resolve() / "results" / name.removesuffix(".yaml")


def test_make_fits_predicts_and_reports_every_spec_in_order(folder):
    steps = [tuple(command[:2]) for command in planned(folder, "all", "protocols", "switch")]
    for name in SPECS:
        expected = ["fit", "predict", *["compare"] * ("replication" in name), "report"]
        expected[-1:-1] = ["predict"] * (name == "switching/replication.yaml")  # after errors
        assert [step for step, spec in steps if spec == name] == expected


def test_only_the_older_players_play_on(folder):
    people = load_study(load_spec(folder / "switching/long_practice.yaml")).people
    assert {one.group: len(one.starts) - 1 for one in people} == {"21-30": 2, "61-70": 5, "71-80": 5}
    commands = planned(folder, "long-practice")
    assert len(commands) == 3 and all(words[3].endswith("/long_trials.parquet") for words in commands)


def test_own_trials_replace_the_simulated_ones(tmp_path):
    (mine := tmp_path / "mine.csv").touch()
    shutil.copytree(CONFIGS, tmp_path / "configs", ignore=shutil.ignore_patterns("results"))
    commands = planned(tmp_path / "configs", "car", f"CAR_TRIALS={mine}")
    assert len(commands) == 9 * 3 + 1
    assert all(f"data.path={mine}" in command for command in commands)
