"""A user's model adds a table, a figure, labels and methods text."""

import numpy as np
import polars as pl
import pytest

from cartsfit.errors import InputError
from cartsfit.report import page
from cartsfit.report.results import Results
from tests.batch.planted import near, plant, read, run, write_spec
from tests.report.test_report import plots_of, text_of

MODEL = """
import numpy as np

from cartsfit.models import LOG, Parameter, WienerModel, wiener


class Plain(WienerModel):
    responses = ("left", "right")
    parameters = (Parameter("v"), Parameter("a", LOG))
    title = "a plain diffusion"
    labels = {"a": "boundary", "time": "decision time"}
    units = {"time": "s"}

    @staticmethod
    def recursion(p, trials, out):
        for i in range(len(trials)):
            wiener(out, i, p.v, p.a, 0.5, 0.2)

    def methods(self):
        return ["The start was unbiased."]

    def tables(self, fit):
        times = np.array([0.1, 0.2, 0.4])

        def progress(person, p):
            return {"evidence": p["v"] * times[:, None] / p["a"]}

        return fit.averages("progress", progress, time=times)

    def figures(self, report):
        figure, (panel,) = report.panels(1)
        report.curves(panel, "progress", "time")
        yield "progress", "Evidence over time.", figure
"""


def fitted(folder, *changes):
    source, rng = MODEL, np.random.default_rng(1)
    for old, new in changes:
        source = source.replace(old, new)
    (folder / "plain.py").write_text(source)
    truth = {f"p{n}": {"v": rng.normal(1 + n // 4, 0.1), "a": 1.5, "contaminant": 0.02} for n in range(8)}
    trials = [(name, "ab"[n // 4], "right", 0.5) for n, name in enumerate(truth) for _ in range(5)]
    pl.DataFrame(trials, ["participant", "group", "response", "rt"], orient="row").write_parquet(
        folder / "trials.parquet"
    )
    return plant(write_spec(folder, model="plain.py"), near(truth, 0.001)), truth


def test_the_table_the_figure_and_the_words_reach_the_report(tmp_path, monkeypatch):
    store, truth = fitted(tmp_path)
    expected = np.mean([own["v"] for own in truth.values()][4:]) * np.array([0.1, 0.2, 0.4]) / 1.5
    assert read(store, "derived/progress", group="b")["median"].to_numpy() == pytest.approx(
        expected, rel=0.01
    )
    assert len(read(store, "derived/progress_participants")) == 8 * 3
    assert (read(store, "derived/progress_contrasts")["diff_hpd_high"] < 0).all()
    plots = plots_of(store)
    (panel,) = plots["progress"].draw().axes
    assert panel.lines[1].get_ydata() == pytest.approx(expected, rel=0.01)
    assert panel.get_xlabel() == "decision time (s)"
    assert plots["people"].draw().axes[1].get_title() == "boundary"
    monkeypatch.setattr(page, "SECTIONS", (page.derived, page.methods))
    run("report", store.study.spec.path, "-j", 1)
    text = text_of(store.folder / "report.html")
    assert all(
        part in text for part in ("Evidence over time.", "a plain diffusion", "The start was unbiased.")
    )
    assert (store.folder / "figures" / "progress.pdf").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (('p["a"]', 'p["b"]'), "line 26: KeyError: 'b'"),
        (('p["v"] * times[:, None]', 'p["v"]'), r"line 28: .*'evidence' has shape \(500,\), not \(3, 500\)"),
        (('averages("progress"', 'averages("../summary"'), "'../summary' cannot name a table"),
        (('averages("progress"', 'averages("medians"'), "there is a table called 'medians' already"),
        (('yield "progress"', 'yield "people"'), "there is a figure called 'people' already"),
        (("report.panels(1)", "report.panels(2)"), "line 31: ValueError"),
    ],
)
def test_mistakes_are_named(tmp_path, monkeypatch, change, message):
    # Without the likelihood, each edited file need not be compiled.
    monkeypatch.setattr(
        "cartsfit.fitting.study.Study.trace", lambda self, person, values: {"log_likelihood": values}
    )
    with pytest.raises(InputError, match=message):
        page.write_report(Results(fitted(tmp_path, change)[0]), 1)
