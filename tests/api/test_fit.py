import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import cartsfit
from cartsfit.api import THREAD_VARIABLES
from cartsfit.api.inputs import as_spec
from tests.api.studies import SAMPLER, SPEC, assert_same_draws, trials
from tests.batch.projects import iteration, meddle
from tests.cli.samples import run

ROOT = Path(__file__).parents[2]


def project(**changes):
    trials().to_csv("trials.csv", index=False)
    Path("config.yaml").write_text(
        json.dumps(SPEC | {"data": SPEC["data"] | {"path": "trials.csv"}} | changes)
    )


def test_a_fit_from_a_table_equals_the_command_lines(fit):
    project()
    run("fit", "config.yaml", "-j1", status=3)
    assert_same_draws(fit.folder, Path("results/config"))
    pd.testing.assert_frame_equal(fit.summary, pd.read_parquet("results/config/summary.parquet"))
    run("predict", "config.yaml", "--by", "hand", "--draws", 40, "-j1")
    pd.testing.assert_frame_equal(
        fit.predict("hand", draws=40, jobs=1), pd.read_parquet("results/config/predictions_by_hand.parquet")
    )


def awkward(frame):
    frame = frame.astype({"group": "category", "task": "Int64", "rt_ms": "Float32"}).set_index("subject")
    frame["note"] = [[1], "two", None, 4.0] * (len(frame) // 4)
    frame[7] = pd.cut(frame["rt_ms"].astype(float), 3)
    return frame


@pytest.mark.parametrize(
    "convert",
    [
        awkward,
        pa.Table.from_pandas,
        lambda frame: pl.from_pandas(frame).cast({"group": pl.Categorical}),
        lambda frame: frame.to_parquet("trials.parquet") or "trials.parquet",
    ],
    ids=["pandas", "arrow", "polars", "path"],
)
def test_every_kind_of_table_is_the_same_data(fit, convert):
    """The trials must be those that were fitted, or the results do not open with them."""
    assert cartsfit.load(fit.folder, data=convert(trials())).open_store().digest == fit.manifest["digest"]


def test_python_values_mean_what_a_spec_file_does():
    Path("a.yaml").write_text(
        "{model: tcm, output: out, options: {deadline: 2.5}, sampler: {seed: 3, stop_early: true},"
        " data: {path: t.csv, values: {response: {old: [4, true]}}, "
        " exclude: {block: [1, 2], participant: 7}}, simulate: {groups: {1: 5}}}"
    )
    data = {
        "path": Path("t.csv"),
        "values": {"response": {"old": (4, True)}},
        "exclude": {"block": np.array([1, 2]), "participant": {7}},
    }
    spec = {
        "model": "tcm",
        "output": Path("out"),
        "options": {"deadline": np.float64(2.5)},
        "sampler": {"seed": np.int64(3), "stop_early": True},
        "data": data,
        "simulate": {"groups": {1: 5}},
    }
    assert as_spec(spec).model_dump(exclude={"path"}) == as_spec("a.yaml").model_dump(exclude={"path"})


def test_fits_without_a_file_keep_apart_and_are_found_again(capsys):
    one_person = trials().query("subject == 'p2'")
    spec = SPEC | {"pooling": "none"}
    asked = [
        (spec, one_person),
        (spec, one_person.iloc[:30]),
        (spec | {"sampler": SAMPLER | {"iterations": 50, "max_iterations": 50}}, one_person),
    ]
    fits = [cartsfit.fit(*each, jobs=1) for each in asked]
    assert len({each.folder for each in fits}) == len({each.summary["mean"].sum() for each in fits}) == 3
    capsys.readouterr()
    assert cartsfit.fit(spec, one_person.copy(), jobs=1).folder == fits[0].folder
    assert "Nothing to fit" in capsys.readouterr().err


def test_a_fit_never_shows_a_later_fits_tables():
    spec, table = SPEC | {"pooling": "none", "output": "out"}, trials().iloc[:40]
    first = cartsfit.fit(spec, table, jobs=1)
    other = spec | {"sampler": SAMPLER | {"seed": 2}}
    with pytest.raises(cartsfit.InputError, match="force"):
        cartsfit.fit(other, table, jobs=1)
    cartsfit.fit(other, table, jobs=1, force=True)
    with pytest.raises(cartsfit.RunError, match="fitted again"):
        first.table("summary")


def test_ctrl_c_is_a_keyboard_interrupt(fit, monkeypatch):
    def interrupt(run, participants):
        if iteration(run) == 30:
            os.kill(os.getppid(), signal.SIGINT)
            time.sleep(0.6)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt, match="checkpoints are kept"):
        meddle(patch, interrupt)
        cartsfit.fit(SPEC, trials(), jobs=1)
    assert_same_draws(cartsfit.fit(SPEC, trials(), jobs=1).folder, fit.folder)


def test_an_unconverged_fit_says_so(fit):
    with pytest.warns(cartsfit.ConvergenceWarning, match="NOT CONVERGED: 2 of 2 units") as caught:
        loaded = cartsfit.load(fit.folder)
    assert caught[0].filename == __file__
    assert loaded.converged is False
    assert "task_switching to 4 people" in repr(loaded)
    assert "NOT CONVERGED" in repr(loaded)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cartsfit.fit(SPEC), "no trials: pass a table as data="),
        (lambda: cartsfit.fit(trials()), "a file's path or a dict, not a DataFrame"),
        (lambda: cartsfit.fit({"model": "tcm", "data": trials()}), "beside the spec, as data="),
        (lambda: cartsfit.fit(SPEC, 3), "pandas, Polars or Arrow"),
        (lambda: cartsfit.fit(SPEC | {"sampeler": {}}, trials()), "did you mean 'sampler'"),
        (lambda: cartsfit.fit(SPEC, trials(), jobs=-1), "jobs="),
        (lambda: cartsfit.fit(SPEC, trials().assign(rt_ms="slow")), "row 1, column 'rt_ms'"),
        (lambda: cartsfit.fit(SPEC, trials().iloc[:0]), "no rows"),
        (lambda: cartsfit.fit("none.yaml"), "none.yaml: cannot read"),
        (lambda: cartsfit.load("."), "no finished fit"),
        (lambda: cartsfit.compare("a.yaml", "b.yaml"), "what `fit` or `load` returned"),
    ],
)
def test_mistakes_are_input_errors(call, message):
    with pytest.raises(cartsfit.InputError, match=message):
        call()


@pytest.mark.parametrize("model", ["tcm", "task_switching", "regression"])
def test_old_folders_load_without_spec_or_trials(fit, model):
    loaded = cartsfit.load(shutil.copytree(ROOT / "tests/batch/format_1/stored" / model, "moved"))
    assert {"group", "participant"} == set(loaded.summary["level"])
    assert loaded.converged is False
    assert "diff_mean" in loaded.contrasts
    for name in ("effects", "correlations", "people"):
        assert getattr(loaded, name).empty
        assert list(getattr(loaded, name)) == list(getattr(fit, name))
    assert loaded.to_arviz().posterior["participant"][0] == "s01"
    with pytest.raises(cartsfit.InputError, match=r"not where it was.*data="):
        loaded.predict()


@pytest.mark.parametrize("model", ["tcm", "task_switching", "regression"])
def test_a_loaded_fit_finds_its_trials(model):
    shutil.copytree(ROOT / "tests/batch/format_1", "project", ignore=shutil.ignore_patterns("*.yaml"))
    assert cartsfit.load(f"project/stored/{model}").predict(draws=40, jobs=1)["predicted"].notna().any()


def test_a_loaded_fit_asks_for_a_table_that_was_in_memory(fit):
    with pytest.raises(cartsfit.InputError, match="data=table"):
        cartsfit.load(fit.folder).report()
    with pytest.raises(cartsfit.InputError, match="not the trials"):
        cartsfit.load(fit.folder, data=trials(seed=1))


def test_the_callers_settings_are_left_as_they_were(fit, monkeypatch):
    monkeypatch.setenv(THREAD_VARIABLES[0], "3")
    monkeypatch.delenv(THREAD_VARIABLES[1], raising=False)

    def settings():
        handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
        return dict(os.environ), dict(mpl.rcParams), handlers, threadpool_info()

    with threadpool_limits(2), mpl.rc_context({"backend": "svg"}):
        before = settings()
        assert "task_switching" in fit.report(jobs=1).read_text()
        assert settings() == before


def test_simulate_equals_the_command_lines():
    spec = {"model": "tcm", "options": {"deadline": 2.5}, "simulate": {"groups": {"young": 2}, "blocks": 1}}
    Path("a.yaml").write_text(json.dumps(spec | {"data": {"path": "none.csv"}}))
    run("simulate", "a.yaml", "-o", "out.parquet")
    table, truth = cartsfit.simulate(spec, truth=True)
    pd.testing.assert_frame_equal(table, pd.read_parquet("out.parquet"))
    pd.testing.assert_frame_equal(truth, pd.read_parquet("out_truth.parquet"))
    design = table.drop(columns=["response", "rt"])
    slow = cartsfit.simulate({"model": "tcm"}, design, params=truth.assign(t0=1.4))
    assert list(slow["item_a"]) == list(table["item_a"])
    assert slow["rt"].median() > 1.4 > table["rt"].median()


SCRIPT = """
import multiprocessing
import cartsfit
from tests.api.studies import SPEC, trials

print("once")
multiprocessing.set_start_method({method!r})
fit = cartsfit.fit(SPEC | {{"output": "out"}}, trials(), jobs=2)
print(len(fit.predict(draws=40, jobs=1)) > 0)
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_a_script_needs_no_main_guard(fit, method):
    Path("script.py").write_text(SCRIPT.format(method=method))
    environment = os.environ | dict.fromkeys(THREAD_VARIABLES, "2") | {"PYTHONPATH": str(ROOT)}
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, env=environment)
    assert done.stdout == "once\nTrue\n", done.stderr
    assert "script.py:8: ConvergenceWarning" in done.stderr
    assert_same_draws(fit.folder, Path("out"))
