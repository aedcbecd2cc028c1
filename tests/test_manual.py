"""The commands and code that the README and docs/ show, run as shown."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import yaml
from hddm_wfpt import wfpt

import cartsfit
from cartsfit.fitting.study import load_study
from cartsfit.spec.loading import load_spec
from tests.cli.samples import SAMPLES, run

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]
TINY = {"chains": 16, "iterations": 40, "burn_in": 20, "max_iterations": 40, "moves": "classic"}


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def commands(page, program):
    lines = (shlex.split(line, comments=True) for block in blocks(page, "sh") for line in block.splitlines())
    return [words[1:] for words in lines if words[:1] == [program]]


def test_the_tutorial(tmp_path, monkeypatch, capsys):
    page = "docs/tutorial.md"
    monkeypatch.chdir(
        shutil.copytree(SAMPLES / "tutorial", tmp_path / "work", ignore=shutil.ignore_patterns("results"))
    )
    log, table = blocks(page, "text")
    assert Path("raw/s01_car.csv").read_text().startswith(log)
    assert blocks(page, "yaml") == [Path("config.yaml").read_text()]
    said = "".join(run(*words).output for words in commands(page, "cartsfit"))
    assert table in said
    assert "Converged: 2 of 2 units" in said
    assert "Predictive checks" in Path("results/config/report.html").read_text()
    exec(blocks(page, "python")[0], {})
    assert "older − young" in capsys.readouterr().out


def test_the_second_tutorial(tmp_path, monkeypatch):
    page, ignored = "docs/tutorial-effects.md", shutil.ignore_patterns("results")
    monkeypatch.chdir(shutil.copytree(SAMPLES / "training", tmp_path / "work", ignore=ignored))
    assert Path("raw/s01_pre.csv").read_text().startswith(blocks(page, "text")[0])
    assert blocks(page, "yaml") == [Path("config.yaml").read_text()]
    for words in commands(page, "cartsfit"):
        run(*words, *["-n", 1, "--set", f"sampler={TINY}"] * (words[0] == "recover"))
    fit, text = cartsfit.load("results/config"), (ROOT / page).read_text().replace("−", "-")
    effects = fit.effects.query("parameter == 'v' and role == 'average'").set_index("term")
    found = pd.concat([effects, fit.correlations.set_index("name")])
    quoted = re.findall(r"`(\S+|corr\S+ \S+)` (?:\||is) (\S+) \[(\S+), (\S+)\]", text)
    assert len(quoted) == 4
    for name, *numbers in quoted:
        row = found.loc[name]
        assert list(map(float, numbers)) == pytest.approx(
            list(row[["median", "hpd_low", "hpd_high"]]), abs=0.4 * row["sd"]
        )
    assert effects.loc["age:session[T.trained]", "bayes_factor"] < 1
    assert (fit.folder / "figures" / "effects_by_2.pdf").exists()


@pytest.mark.filterwarnings("ignore::cartsfit.ConvergenceWarning")
def test_the_python_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names, (code,) = {}, blocks("docs/python.md", "python")
    exec(code.replace("spec = {", f"spec = {{'sampler': {TINY}, "), names)
    assert list(names["comparison"]["model"]) == ["free", "fixed"]
    assert names["draws"].posterior["kappa"].shape == (16, 20, 3)


def test_the_reference_pages_commands(tmp_path, monkeypatch):
    """On a tiny project that has every spec they name. The SLURM tests submit for real."""
    monkeypatch.chdir(tmp_path)
    spec = {"model": "tcm", "data": {"path": "trials.csv"}, "options": {"deadline": 2.5}, "sampler": TINY}
    spec["simulate"] = {"groups": {"all": 1}, "blocks": 1}
    for name, kappa in {
        "config": None,
        "free": None,
        "kappa_0": {"fixed": 0},
        "kappa_1": {"fixed": 1},
    }.items():
        Path(f"{name}.yaml").write_text(yaml.safe_dump(spec | {"parameters": {"kappa": kappa}}))
        if name == "config":
            run("simulate", "config.yaml", "-o", "trials.csv")
        run("fit", f"{name}.yaml", "--allow-unconverged")
    pages = [page for page in PAGES if page.name not in ("README.md", "tutorial.md", "tutorial-effects.md")]
    shown = dict.fromkeys(tuple(words) for page in pages for words in commands(page, "cartsfit"))
    for words in shown:
        run(*(word for word in words if word != "--submit"), status=3 if words[0] == "fit" else 0)
    assert {"predict", "compare", "export", "recover", "report", "slurm"} <= {words[0] for words in shown}


def test_the_readmes_start_works_from_a_wheel_outside_the_checkout(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    program = "import cartsfit.cli.main as cli; assert '/site/' in cli.__file__; cli.main()"
    for words in commands("README.md", "cartsfit"):
        quick = (
            [] if words[0] == "init" else ["--set", f"sampler={TINY}", "--set", "data.exclude={group: older}"]
        )
        done = subprocess.run(
            [sys.executable, "-c", program, *words, *quick],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
            capture_output=True,
            text=True,
        )
        assert done.returncode == (3 if words[0] == "fit" else 0), done.stderr
    assert (tmp_path / "study/results/config/report.html").exists()


def test_every_make_target_that_is_named_exists():
    named = {
        call
        for page in PAGES
        for call in re.findall(r"(?:`|^)make ((?:-C \w+ )?[a-z-]+)\b", page.read_text(), re.M)
    }
    assert {"test", "bench", "-C configs car"} <= named
    for call in named:
        subprocess.run(["make", "--dry-run", *call.split()], cwd=ROOT, check=True, capture_output=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_own_model_page(tmp_path):
    (tmp_path / "learner.py").write_text(blocks("docs/own-models.md", "python")[0])
    (tmp_path / "trials.csv").write_text("response,reward,rt\nright,1,0.8\nleft,1,0.6\nright,0,0.7\n")
    spec = tmp_path / "spec.yaml"
    spec.write_text("model: learner.py\ndata: {path: trials.csv}\noptions: {contaminant: 0}\n")
    study = load_study(load_spec(spec))
    trace = study.trace(study.people[0], np.array([[0.25, 2, 1.5, 0.3]]))
    np.testing.assert_allclose(trace["drift"][0], [0, 0.5, 0])
    assert np.exp(trace["log_likelihood"][0, 1]) == pytest.approx(
        wfpt.full_pdf(-0.6, 0.5, 0, 1.5, 0.5, 0, 0.3, 0, 1e-12)
    )
    assert "Simulated 3 trials" in run("simulate", spec, "-o", tmp_path / "out.csv").output
