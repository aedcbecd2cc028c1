"""Models in users' files: the shipped examples, and the messages that mistakes get."""

import shutil
from pathlib import Path

import numpy as np
import pyarrow.parquet as pq
import pytest
from hddm_wfpt import wfpt
from scipy import stats

from cartsfit.errors import InputError
from cartsfit.fitting.study import load_study
from cartsfit.spec.loading import load_spec
from tests.cli.samples import run

EXAMPLES = Path(__file__).parents[2] / "configs" / "own_models"
QUICK = "{chains: 32, iterations: 500, burn_in: 200}"


@pytest.mark.parametrize("name", ["diffusion", "learning_diffusion", "hebbian"])
def test_the_examples_are_short(name):
    assert len((EXAMPLES / f"{name}.py").read_text().splitlines()) < 60


def test_the_diffusion_example_gets_every_command(tmp_path):
    for name in ("diffusion.py", "diffusion.yaml"):
        shutil.copy(EXAMPLES / name, tmp_path)
    spec, results = tmp_path / "diffusion.yaml", tmp_path / "results"
    run("simulate", spec, "-o", results / "diffusion.csv", simulate="{groups: {all: 2}, spread: {a: 0}}")
    run("check", spec)
    run("fit", spec, sampler=QUICK, pooling="none")
    run("predict", spec, sampler=QUICK, pooling="none")
    run("evaluate", spec, "-o", tmp_path / "trials.parquet", sampler=QUICK, pooling="none")
    rows = pq.read_table(results / "diffusion" / "summary.parquet").to_pylist()
    assert [row["median"] for row in rows if row["parameter"] == "a"] == pytest.approx([1.5, 1.5], abs=0.15)

    source = tmp_path / "diffusion.py"
    source.write_text(source.read_text().replace("p.a, p.w", "2 * p.a, p.w"))
    run("fit", spec, sampler=QUICK, pooling="none")
    rows = pq.read_table(results / "diffusion" / "summary.parquet").to_pylist()
    assert [row["median"] for row in rows if row["parameter"] == "a"] == pytest.approx([0.75, 0.75], abs=0.08)


def test_the_hebbian_example_follows_its_equations():
    study = load_study(load_spec(EXAMPLES / "hebbian.yaml"))
    p = {parameter.name: parameter.typical for parameter in study.parameters}
    person = study.people[0]
    drifts = study.trace(person, np.array([list(p.values())]))["drift"][0]

    size = len(person.levels["item_a"]) + 1
    memory, context = np.zeros((size, size)), np.eye(size)[-1]
    for trial in range(person.starts[1]):
        a, b = person.columns["item_a"][trial], person.columns["item_b"][trial]
        f = np.eye(size)[a] + np.eye(size)[b]
        readout = f @ context
        strength = p["lambda"] * (1 - np.exp(-readout / p["tau"])) + memory[a] @ memory[b]
        expected = strength - p["gamma"] * np.linalg.norm(memory[a] - memory[b]) - p["nu"]
        assert drifts[trial] == pytest.approx(expected, abs=1e-8)
        memory += p["alpha"] * np.outer(f, context)
        rate = np.exp(-readout) * p["rho"]
        context = (1 - rate) * context + rate * f / np.linalg.norm(f)
        context /= np.linalg.norm(context)


TEMPLATE = """\
import numpy as np
from cartsfit.models import *

{helper}
class Mine({base}):
    responses = ("left", "right")
    columns = (Column("x", "number"),)
    parameters = (Parameter("v"), Parameter("a", LOG))

    @staticmethod
    def recursion(p, trials, out):
        for i in range(len(trials)):
            {line}
"""


def log_likelihoods(
    folder, line, helper="", base="WienerModel", edit=("", ""), trials="1,left,0.7\n2,right,0.9"
):
    (folder / "mine.py").write_text(TEMPLATE.format(line=line, helper=helper, base=base).replace(*edit))
    (folder / "trials.csv").write_text(f"x,response,rt\n{trials}\n")
    (folder / "spec.yaml").write_text("model: mine.py\ndata: {path: trials.csv}\noptions: {contaminant: 0}")
    study = load_study(load_spec(folder / "spec.yaml"))
    return study.trace(study.people[0], np.array([[0.8, 1.3]]))["log_likelihood"][0]


def test_a_helper_with_powers_and_conditions(tmp_path):
    helper = "@inline\ndef drift(p, x):\n    return where(x > 1, p.v**2, -(p.v**0.5))\n"
    found = log_likelihoods(tmp_path, "wiener(out, i, drift(p, trials[i].x), p.a, 0.4, 0.2)", helper)
    expected = [
        wfpt.full_pdf(rt, v, 0, 1.3, 0.4, 0, 0.2, 0, 1e-12) for rt, v in ((-0.7, -(0.8**0.5)), (0.9, 0.64))
    ]
    np.testing.assert_allclose(found, np.log(expected), atol=1e-7)


def test_an_own_race(tmp_path):
    found = log_likelihoods(tmp_path, "race(out, i, (p.v * trials[i].x, 2.0), p.a, 0.2)", base="RaceModel")

    def wald(drift):
        return stats.invgauss(1 / (1.3 * drift), loc=0.2, scale=1.3**2)

    expected = [wald(0.8).logpdf(0.7) + wald(2).logsf(0.7), wald(2).logpdf(0.9) + wald(1.6).logsf(0.9)]
    np.testing.assert_allclose(found, expected, atol=1e-7)


def test_an_own_race_has_no_cap_on_its_rts(tmp_path):
    line = "race(out, i, (p.v, p.v), p.a, 0.2)"
    found = log_likelihoods(tmp_path, line, base="RaceModel", trials="1,left,5\n1,left,8\n1,left,20")
    wald = stats.invgauss(1 / (1.3 * 0.8), loc=0.2, scale=1.3**2)
    np.testing.assert_allclose(found, wald.logpdf([5, 8, 20]) + wald.logsf([5, 8, 20]), atol=1e-6)


def test_an_edit_to_an_imported_file_compiles_again(tmp_path):
    helper = "from my_constants import START, drift"
    source = "from cartsfit.models import inline\nSTART = {}\n@inline\ndef drift(v):\n    return {} * v\n"
    for start, gain in ((0.4, 1), (0.6, 1), (0.6, 2)):
        (tmp_path / "my_constants.py").write_text(source.format(start, gain))
        found = log_likelihoods(tmp_path, "wiener(out, i, drift(p.v), p.a, START, 0.2)", helper)
        expected = [wfpt.full_pdf(rt, 0.8 * gain, 0, 1.3, start, 0, 0.2, 0, 1e-12) for rt in (-0.7, 0.9)]
        np.testing.assert_allclose(found, np.log(expected), atol=1e-7)


GOOD = "wiener(out, i, p.v, p.a, 0.5, 0.2)"


@pytest.mark.parametrize(
    ("line", "extra", "message"),
    [
        ("wiener(out, i, p.vv, p.a, 0.5, 0.2)", {}, "line 13: no parameter is called vv"),
        ("wiener(out, i, trials[i].y, p.a, 0.5, 0.2)", {}, "line 13: no column is called y"),
        ("wiener(out, i, 1.0 if p.v > 0 else 0.0, p.a, 0.5, 0.2)", {}, "line 13: chains may disagree"),
        ("wiener(out, i, np.exp(p.v), p.a, 0.5, 0.2)", {}, "line 13: exp does not work on parameters"),
        ("wiener(out, i, speed, p.a, 0.5, 0.2)", {}, "line 13: speed is not defined"),
        ("wiener(out, i, f(p.v), p.a, 0.5, 0.2)", {"helper": "f = lambda x: x"}, "line 13: .* needs @inline"),
        ("wiener(out, i, p.v, p.a)", {}, "line 13: wiener .*argument"),
        ("wiener(out, i, p.v, p.a, 0.5, 0.2", {}, "line 13: .*never closed"),
        ("wiener(out, i, trials[i + 1].x, p.a, 0.5, 0.2)", {}, "out of bounds"),
        (f"if i == 0: {GOOD}", {}, "once for each trial"),
        (f"{GOOD}; record(out, i, (p.v,))", {}, "one value for each name in `latent`"),
        ("race(out, i, (p.v, p.v, p.v), p.a, 0.2)", {"base": "RaceModel"}, "one drift for each"),
        (GOOD, {"edit": ('"a", LOG', '"a", "log"')}, "line 8: .*the link of a should be"),
        (GOOD, {"edit": ('Parameter("v")', 'Parameter("chain")')}, "'chain' cannot name a parameter"),
        (GOOD, {"edit": ("responses", "answers")}, "needs `responses`"),
        (GOOD, {"edit": ('"number"),)', '"number"))')}, "`columns` should be a tuple"),
        (
            GOOD,
            {"edit": ("    columns", '    latent = ("drift")\n    columns')},
            "`latent` should be a tuple",
        ),
        (GOOD, {"edit": ('"number"', '"numeric"')}, "line 7: .*the kind of x should be one of"),
        (GOOD, {"edit": ("recursion(p", "recursion(self, p")}, "without self"),
        (GOOD, {"base": "object"}, "should define one subclass"),
    ],
)
def test_a_mistake_gets_a_short_message(tmp_path, line, extra, message):
    with pytest.raises(InputError, match=f"(?s)mine.py.*{message}") as caught:
        log_likelihoods(tmp_path, line, **extra)
    assert len(str(caught.value).splitlines()) <= 2
