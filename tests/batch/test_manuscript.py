"""`cartsfit table`, read back by other programs."""

import html
import re
import shutil
import subprocess

import docx
import pandas as pd
import pytest
from markdown_it import MarkdownIt

import cartsfit
from cartsfit.analyses.misfit import misfit
from cartsfit.analyses.naming import Names
from cartsfit.fitting.study import load_study
from cartsfit.models.presentation import Presentation
from tests.batch.planted import near, plant, read, run, simulate, write_spec

ODD = r"=A1|<b>*x*_[y](z) 50% $\input{a}&"
CAR = {"model": "tcm", "options": {"deadline": 2.5}}


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    spec = write_spec(
        tmp_path_factory.mktemp("car"), **CAR, simulate={"blocks": 1, "groups": {ODD: 2, "007": 2}}
    )
    return plant(spec, near(simulate(spec), 0.05), unconverged=["007"])


def written(store, path):
    assert "Not converged" in run("table", store.study.spec.path, "-o", path).stderr
    return path


@pytest.mark.filterwarnings("ignore::cartsfit.ConvergenceWarning")
def test_the_csv_has_the_stored_numbers_and_no_formula(store, tmp_path):
    table = pd.read_csv(written(store, tmp_path / "t.csv"), dtype={"group": str})
    rows = table[table["name"] == "a_median"].set_index("group")
    assert list(rows.index) == [f"'{ODD}", "007", f"007 − {ODD}"]
    assert list(rows["note"].str.contains("not converged", na=False)) == [False, True, True]
    (median,) = read(store, "derived/medians", parameter="a_median", group="007")["median"]
    (high,) = read(store, "derived/medians_contrasts", parameter="a_median")["diff_hpd_high"]
    assert (rows["median"].iloc[1], rows["hpd_high"].iloc[2]) == pytest.approx((median, high))
    assert len(cartsfit.load(store.folder).write_table(tmp_path / "u.csv")) == len(table)


def test_markdown_and_word_show_the_same_text(store, tmp_path):
    page = MarkdownIt().enable("table").render(written(store, tmp_path / "t.md").read_text())
    cells = [html.unescape(each) for each in re.findall(r"<t[dh] [^>]*>(.*)</t[dh]>", page)]
    tables = docx.Document(written(store, tmp_path / "t.docx")).tables
    assert cells == [cell.text for table in tables for row in table.rows for cell in row.cells]
    assert cells[:3] == ["Parameter", ODD, "007"]
    row = cells[cells.index("Boundary separation a") :]
    (median,) = read(store, "derived/medians", parameter="a_median", group="007")["median"]
    assert float(row[2].split()[0]) == pytest.approx(median, abs=0.051)
    assert re.search(rf"\({row[2][-2]}\) Not converged", page)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="no pdflatex on PATH")
def test_latex_needs_no_package(store, tmp_path):
    assert r"\textbackslash{}input\{a\}\&" in written(store, tmp_path / "t.tex").read_text()
    (tmp_path / "paper.tex").write_text(r"\documentclass{article}\begin{document}\input{t}\end{document}")
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], cwd=tmp_path, check=True, capture_output=True)


def test_another_ending_is_refused(store, tmp_path):
    assert (
        ".md, .tex or .docx" in run("table", store.study.spec.path, "-o", tmp_path / "t.rtf", status=2).stderr
    )


@pytest.mark.parametrize(
    ("levels", "data", "order"),
    [
        (["post", "pre"], {}, ["pre", "post"]),
        (["speed", "accuracy"], {}, ["speed", "accuracy"]),
        (["week 10", "week 2"], {}, ["week 2", "week 10"]),
        (["a", "b"], {"include": {"condition": ["b", "a"]}}, ["b", "a"]),
    ],
)
def test_levels_come_in_the_users_order(tmp_path, levels, data, order):
    pd.DataFrame({"condition": levels * 2, "y": [1, 2, 4, 3]}).to_parquet(tmp_path / "trials.parquet")
    study = load_study(write_spec(tmp_path, model="regression", options={"formula": "y ~ 1"}, data=data))
    assert [each.condition for each in Names(study).subgroups] == order


def test_terms_in_words(tmp_path):
    trials = pd.DataFrame({"time": ["9:00", "17:00"] * 4, "x": range(8), "y": [1, 2, 4, 3] * 2})
    trials.to_parquet(tmp_path / "trials.parquet")
    study = load_study(write_spec(tmp_path, model="regression", options={"formula": "y ~ x * time"}))
    assert Names(study).value("x:time[T.9:00]") == "x × time (9:00 − 17:00)"


def test_misfit_is_stated_only_far_outside_the_band_and_on_enough_trials():
    rows = [
        ("accuracy", 0.99, 0.99, 0.98, 1.0),
        ("no_response", 0.002, 0.0, 0.0, 0.0),  # one trial
        ("rt_q90_error", 3.0, 1.0, 0.9, 1.1),  # five trials
        ("rt_q50", 0.725, 0.7, 0.68, 0.72),
        ("rt_q90", 1.5, 1.2, 1.15, 1.25),
    ]
    table = pd.DataFrame(rows, columns=["statistic", "observed", "predicted", "low_95", "high_95"])
    table = table.assign(group="all", breakdown="", trials=500)
    assert misfit(Presentation(), table.iloc[[3] * 4].reset_index()).found  # many near misses
    assert not misfit(Presentation(), table[:-1]).found
    assert misfit(Presentation(), table).text.endswith(
        "1 lies far outside. The 90% RT quantile is 1.50 s, where the model predicts 1.20 (1.15 to 1.25)."
    )
