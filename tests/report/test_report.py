import html
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from PIL import Image
from scipy import stats

from cartsfit.models.tcm.figures import contexts
from cartsfit.report import figures, page
from cartsfit.report.densities import density, enclosed_mass
from cartsfit.report.parts import Plot
from cartsfit.report.results import Results
from cartsfit.spec.loading import load_spec
from cartsfit.store.folder import Folder
from cartsfit.store.opening import open_results
from tests.batch.planted import near, plant, read, run, simulate, write_spec

ODD = "<script>x()</script> $\\frac{$ ../年"
CAR = {"model": "tcm", "options": {"deadline": 2.5}}
FIXED = {"rho": 0.3, "lambda": 3.4, "gamma": 1.5, "tau": 0.13, "nu": 2, "w": 0.5, "kappa": 1.25}


def text_of(path):
    return html.unescape(re.sub(r"<[^>]+>", "|", path.read_text(encoding="utf-8")))


def plots_of(store):
    results = Results(store)
    return {
        part.name: part for make in page.SECTIONS for part in make(results).parts if isinstance(part, Plot)
    }


@pytest.fixture(scope="module")
def car(tmp_path_factory):
    folder = tmp_path_factory.mktemp("car")
    groups = {"blocks": 1, "groups": {ODD: 3, "_young": 4}}
    fixed = {name: {"fixed": value} for name, value in FIXED.items()}
    truth = simulate(write_spec(folder, **CAR, simulate=groups))
    keys = {**CAR, "data": {"exclude": {"participant": "s07"}}}
    spec = write_spec(folder, **keys, parameters=fixed)
    store = plant(spec, near(truth, 0.05), unconverged=[ODD])
    other = write_spec(folder, "kappa_0", **keys, parameters=fixed | {"kappa": {"fixed": 0}})
    plant(other, near(truth, 0.05))
    for each in (spec, other):
        run("predict", each.path, "--draws", 40, "-j", 1)
    run("compare", spec.path, other.path, "--draws", 100, "-j", 1)
    run("report", spec.path)
    return SimpleNamespace(spec=spec, store=store, page=store.folder / "report.html")


@pytest.fixture(scope="module")
def switching(tmp_path_factory):
    design = {"games": 4, "groups": {"21-30": 2, "71-80": {"people": 2, "shift": {"theta_c": -1}}}}
    spec = write_spec(tmp_path_factory.mktemp("switching"), model="task_switching", simulate=design)
    store = plant(spec, near(simulate(spec, conditions=["pre", "post"]), 0.05))
    run("predict", spec.path, "--draws", 40, "-j", 1)
    return store


@pytest.fixture
def copied(car, tmp_path, monkeypatch):
    """The CAR project elsewhere, with only the sections that are quick to draw."""
    shutil.copytree(car.spec.path.parent, tmp_path, dirs_exist_ok=True)
    monkeypatch.setattr(page, "SECTIONS", (page.overview.convergence, page.checks, page.recovery))
    return SimpleNamespace(config=tmp_path / "config.yaml", folder=tmp_path / "results" / "config")


def test_the_page_opens_with_the_verdict_and_the_exclusions(car):
    text = text_of(car.page)
    order = ["Not converged: 1 of 2 group fits", "removed 1 participant and 48 trials", "Posteriors of the"]
    assert [text.index(part) for part in order] == sorted(text.index(part) for part in order)
    trials = pl.read_parquet(car.spec.data.path).filter(pl.col("group") == ODD)
    scored = len(trials.filter(pl.col("rt").is_null() | (pl.col("rt") > 0.35)))
    assert f"|{ODD}||3||144||{scored}|" in text


def test_the_tables_and_the_methods_say_what_was_stored(car):
    text = text_of(car.page)
    (row,) = read(car.store, "summary", parameter="a_mu", group="_young").to_dicts()
    assert f"|a_mu||_young||{row['median']:#.3g}||{row['hpd_low']:#.3g} to {row['hpd_high']:#.3g}|" in text
    (contrast,) = read(car.store, "contrasts", parameter="a_mu").to_dicts()
    assert f"|a_mu||{ODD}||_young||{contrast['diff_median']:#.3g}|" in text
    assert f"|{contrast['diff_pct_above_zero']:.1f}||{contrast['overlap']:.3f}|" in text
    for fact in (
        "288 trials from 6 participants",
        "kappa at 1.25",
        "2.5 s deadline",
        "1 of the 2 fits did not",
    ):
        assert fact in text


def test_a_comparison_is_left_out_once_another_of_its_models_is_refitted(car, copied, monkeypatch):
    monkeypatch.setattr(page, "SECTIONS", (page.overview.convergence, page.comparison))
    (other,) = set(pl.read_parquet(copied.folder / "comparison.parquet")["results"]) - {"."}
    manifest = copied.folder / other / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"digest": "refitted"}))
    run("report", copied.config, "-j", 1)
    assert "ELPD" in text_of(car.page)
    assert "ELPD" not in text_of(copied.folder / "report.html")


def test_every_figure_is_a_pdf_and_a_png_for_print(car):
    names = re.findall(r'href="figures/(\w+)\.pdf"', car.page.read_text())
    assert {
        "group_means",
        "group_joint",
        "traces_1",
        "checks_1",
        "comparison",
        "comparison_checks_1",
        "context",
    } < {*names}
    for name in names:
        pdf = (car.store.folder / "figures" / f"{name}.pdf").read_bytes()
        assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf
        with Image.open(car.store.folder / "figures" / f"{name}.png") as image:
            assert round(image.info["dpi"][0]) == 300


def test_the_check_shows_the_observed_means(car):
    first, panel, *_ = plots_of(car.store)["checks_1"].draw().axes
    assert (panel.get_title(), first.get_ylabel()) == ("_young", "mean RT (s)")
    labels = [label.get_text() for label in panel.get_xticklabels()]
    rows = read(
        car.store, "predictions", level="group", group="_young", statistic="rt_mean", strength="strong"
    )
    assert dict(zip(labels, panel.lines[-1].get_ydata(), strict=True)) == dict(
        rows["pair_type", "observed"].rows()
    )


def test_a_browser_shows_every_figure_and_runs_no_label(car, tmp_path):
    browser = shutil.which("chromium") or shutil.which("google-chrome")
    if not browser:
        pytest.skip("no chromium or google-chrome on PATH")
    shutil.copy(car.page, tmp_path)  # alone, to show that it needs no other file
    (tmp_path / "probe.html").write_text(
        """<iframe src="report.html" width="420" onload="
        const page = this.contentDocument;
        document.body.textContent = JSON.stringify({
            drawn: [...page.images].map(image => image.naturalWidth > 0),
            scripts: page.scripts.length,
            overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
            label: [...page.querySelectorAll('td')][0].textContent,
        })"></iframe>"""
    )
    flags = ["headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking"]
    flags += ["disable-component-update", "disable-sync", "allow-file-access-from-files", "dump-dom"]
    flags += [f"user-data-dir={tmp_path / 'profile'}", *["no-sandbox"] * (os.geteuid() == 0)]
    command = [browser, *(f"--{flag}" for flag in flags), (tmp_path / "probe.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=300, check=True).stdout
    found = json.loads(html.unescape(re.search("<body>(.*)</body>", shown)[1]))
    count = len(list(car.store.folder.glob("figures/*.png")))
    assert found == {"drawn": [True] * count, "scripts": 0, "overflow": 0, "label": ODD}


def test_what_another_fit_made_is_left_out_and_only_our_figures_are_removed(copied):
    predictions = copied.folder / "predictions.parquet"
    Folder(copied.folder).write_table(predictions, pl.read_parquet(predictions).to_arrow(), "another")
    (copied.folder / "figures" / "mine.png").write_text("")
    assert "Left out predictions.parquet" in run("report", copied.config).stderr
    assert "another fit or spec: predictions.parquet" in text_of(copied.folder / "report.html")
    assert [path.name for path in copied.folder.glob("figures/*.p*")] == ["mine.png"]


def test_missing_tables_are_an_error_that_says_what_to_run(copied):
    (copied.folder / "manifest.json").unlink()
    assert "cartsfit summarize" in run("report", copied.config, status=1).stderr


def test_the_switching_figures(switching):
    plots = plots_of(switching)
    assert {"practice", "activation", "ahead_v", "decision_parameters", "checks_1", "checks_2"} < set(plots)
    # A line is the mean over people, and its band holds the central 75% of their posterior means.
    panel = plots["practice"].draw().axes[5]
    assert panel.get_title() == "21-30, post"
    own = read(
        switching, "derived/practice_participants", group="21-30", condition="post", quantity="v", game=4
    )
    assert panel.lines[0].get_ydata()[-1] == pytest.approx(own["mean"].mean())
    x, y = panel.collections[0].get_paths()[0].vertices.T
    assert np.unique(y[x == 4]) == pytest.approx(np.quantile(own["mean"], [0.125, 0.875]))
    # The older group, on the vertical axis, has the far lower drift: only the lowest band is filled.
    panel = plots["ahead_drift_scaled"].draw().axes[0]
    assert (panel.get_xlabel(), panel.get_ylabel()) == ("game, 21-30, pre", "game, 71-80, pre")
    assert [len(path) > 0 for path in panel.collections[0].get_paths()] == [True] + [False] * 9
    assert len(plots["people"].draw().axes[0].collections[0].get_segments()) == 4  # each person's pair


def test_an_earlier_releases_switching_tables_are_drawn(tmp_path):
    old = shutil.copytree(Path(__file__).parents[1] / "batch" / "release_0_2_0", tmp_path / "old")
    store = open_results(load_spec(old / "timeouts.yaml"))
    rows = read(store, "derived/activation", quantity="w_cued", game=1)
    line = plots_of(store)["activation"].draw().axes[0].lines[0]
    assert list(line.get_ydata()) == rows["mean"].to_list()


def test_the_drawn_context_is_that_of_the_likelihood(car):
    study, person = car.store.study, car.store.study.people[0]
    units = study.model.predictors(person)
    pairs = np.column_stack([units["a"], units["b"]]).astype(int)
    readout = np.take_along_axis(contexts(pairs, FIXED["rho"])[:-1], pairs[1:], 1).sum(1)
    values = np.array([[FIXED.get(name, 0.3) for name in study.names]])
    familiarity = FIXED["lambda"] * (1 - np.exp(-readout / FIXED["tau"]))
    assert familiarity == pytest.approx(study.trace(person, values)["familiarity"][0, 1:], abs=1e-6)


def test_the_models_predictions_share_the_observed_bars_axes(car):
    figure = plots_of(car.store)["comparison_checks_1"].draw()
    assert figure.legends[0].get_texts()[-1].get_text() == "kappa_0 (unlearning κ = 0)"
    cell = {"group": "_young", "statistic": "rt_mean", "strength": "weak", "pair_type": "new"}
    people = read(car.store, "predictions", level="participant", **cell)
    bars = figure.axes[1].containers[-1]
    assert bars[0].get_height() == pytest.approx(people["observed"].mean())
    assert np.ptp(bars.errorbar.lines[2][0].get_segments()[0][:, 1]) == pytest.approx(
        2 * stats.sem(people["observed"])
    )


def test_misfit_stands_beside_the_verdict(copied):
    path = copied.folder / "predictions.parquet"
    files, far = Folder(copied.folder), (pl.col("statistic") == "rt_q90") & (pl.col("group") == "_young")
    table = pl.read_parquet(path).with_columns(observed=pl.when(far).then(9.0).otherwise("predicted"))
    files.write_table(path, table.to_arrow(), files.digest_in(path))
    run("report", copied.config, "-j", 1)
    head = text_of(copied.folder / "report.html").partition("Convergence")[0]
    assert "Misfit" in head and "The 90% RT quantile (_young) is 9.00 s, where the model predicts" in head


def test_traces_are_titled_in_words(car):
    assert plots_of(car.store)["traces_1"].draw().axes[0].get_title() == "mean of learning rate α"
    assert list(map(Results(car.store).sampled_name, ["a_sigma", "a"])) == [
        "SD of boundary separation a",
        "boundary separation a",
    ]


def test_one_person_with_one_free_parameter_and_their_recovery(tmp_path):
    sampler = {"chains": 16, "iterations": 60, "burn_in": 20, "max_iterations": 60, "moves": "classic"}
    (tmp_path / "me.csv").write_text("hit\n" + "1\n1\n0\n" * 10)
    keys = {"model": "regression", "data": {"path": "me.csv"}, "options": {"formula": "hit ~ 1"}}
    spec = write_spec(tmp_path, **keys, sampler=sampler)
    run("fit", spec.path, "--allow-unconverged")
    run("recover", spec.path, "-n", 5, "--truth", "prior", "-j", 1)
    run("report", spec.path)
    drawn = {path.stem for path in spec.output.glob("figures/*.pdf")}
    assert drawn == {"posteriors", "traces_1", "recovery", "calibration"}
    assert "the logistic regression hit ~ 1 to each person alone" in text_of(spec.output / "report.html")

    (tmp_path / "me.csv").write_text("hit\n" + "1\n0\n" * 10)
    run("fit", spec.path, "--allow-unconverged", "--force")
    assert "Left out recovery.parquet" in run("report", spec.path, "-j", 1).stderr
    assert not (spec.output / "figures" / "recovery.pdf").exists()


def test_jupyters_backend_and_spawned_workers_are_quiet(switching):
    program = f"""
import multiprocessing, os
multiprocessing.set_start_method("spawn")
from cartsfit.report import page
from cartsfit.report.results import Results
from cartsfit.spec.loading import load_spec
from cartsfit.store.opening import open_results
from pathlib import Path
page.SECTIONS = page.derived, page.traces
page.write_report(Results(open_results(load_spec(Path({str(switching.study.spec.path)!r})))), 1)
print(os.environ["MPLBACKEND"])
"""
    # Like Jupyter's, where cartsfit has an environment of its own, this backend is unknown to Matplotlib.
    environment = {**os.environ, "MPLBACKEND": "absent_inline"}
    done = subprocess.run([sys.executable, "-c", program], env=environment, capture_output=True, text=True)
    assert (done.stderr, done.stdout) == ("", "absent_inline\n")
    assert (switching.folder / "figures" / "practice.pdf").exists()


@pytest.mark.parametrize(
    ("keys", "said", "unsaid"),
    [
        (CAR, ["estimated share of guesses", "flat up to 2.5 s and then fell as 1/t³"], "censored"),
        (
            {**CAR, "options": {"deadline": "none", "contaminant": 0.02}},
            ["fixed 2%", "5 s.", "not scored"],
            "1/t³",
        ),
        ({**CAR, "options": {"deadline": 2.5, "contaminant": 0}}, ["within the 2.5 s deadline"], "guess"),
        (
            {**CAR, "data": {"score_where": "0.4 < rt and rt < 2"}},
            ["RTs over 2 s", "under 0.4 s"],
            "deadline",
        ),
        ({"model": "task_switching"}, ["flat up to 5 s.", "counted as 5 s", "Steyvers"], "1/t³"),
    ],
)
def test_the_methods_say_how_trials_were_scored(tmp_path, keys, said, unsaid):
    plan = {"groups": {"all": 1}, "blocks" if keys["model"] == "tcm" else "games": 1}
    truth = simulate(write_spec(tmp_path, **{**keys, "data": {}}, simulate=plan))
    truth["s01"].setdefault("contaminant", 0.02)
    paragraph = page.methods(Results(plant(write_spec(tmp_path, **keys), near(truth, 0.05)))).parts[0]
    assert all(words in paragraph for words in said) and unsaid not in paragraph, paragraph


@pytest.mark.parametrize(
    ("games", "said", "unsaid"), [(2, "Rasmussen", "Cotter"), (1, "Cotter", "Rasmussen")]
)
def test_the_methods_name_the_moves_that_ran(tmp_path, games, said, unsaid):
    keys = {"model": "task_switching", "pooling": "group"}
    simulate(write_spec(tmp_path, **keys, simulate={"groups": {"all": 2}, "games": games}))
    spec = write_spec(
        tmp_path, **keys, sampler={"chains": 8, "burn_in": 0, "iterations": 8, "max_iterations": 8}
    )
    run("fit", spec.path, "-j", 1, "--allow-unconverged")
    text = str(page.methods(Results(open_results(spec))).parts)
    assert said in text and unsaid not in text


def test_people_whom_the_screening_noted_are_named(tmp_path):
    truth = simulate(write_spec(tmp_path, **CAR, simulate={"groups": {"all": 3}}))
    trials = pl.read_parquet(tmp_path / "trials.parquet")
    opposite = pl.col("response").cast(str).replace({"old": "new", "new": "old"})
    swapped = pl.when(participant="s01").then(opposite).otherwise(pl.col("response").cast(str))
    trials = trials.with_columns(response=swapped).remove(
        (pl.col("participant") == "s02") & (pl.int_range(pl.len()) > 195)
    )
    trials.write_parquet(tmp_path / "trials.parquet")
    results = Results(plant(write_spec(tmp_path, **CAR, data={"accept": ["s01"]}), near(truth, 0.05)))
    noted = page.overview.exclusions(results).parts[-1].cells.set_index("Participant")
    assert "below chance" in noted.loc["s01", "Fitted by data.accept, although"]
    assert "only 4 scored" in noted.loc["s02", "Oddity"]
    assert "We kept s01" in page.methods(results).parts[0]


def test_densities_are_those_of_the_draws():
    x, noise = np.random.default_rng(1).normal(size=(2, 100_000))
    grid, height = density(x)
    assert height == pytest.approx(stats.norm.pdf(grid), abs=0.01)
    across, up, mass = enclosed_mass(x, 3 * noise + 5)
    assert mass == pytest.approx(stats.chi2.cdf(across**2 + ((up[:, None] - 5) / 3) ** 2, 2), abs=0.04)


def test_long_labels_keep_both_ends():
    assert figures.short("a very long label\nthat ends in 007") == "a very long label…s in 007"
