"""Results stored in format 1 must open, whole, in every release. Never fit the folders in format_1 again."""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from cartsfit.cli.main import main
from cartsfit.fitting.study import load_study
from cartsfit.spec.loading import load_spec
from cartsfit.store.results import open_results


@pytest.fixture(params=["tcm", "task_switching", "regression"])
def config(request, tmp_path):
    shutil.copytree(Path(__file__).parent / "format_1", tmp_path / "moved")
    return tmp_path / "moved" / f"{request.param}.yaml"


def test_every_draw_opens(config):
    store = open_results(load_study(load_spec(config)))
    assert json.loads((store.folder / "manifest.json").read_text())["format_version"] == 1
    table = pl.read_parquet(store.folder / "draws" / "participants")
    for person in store.study.people:
        rows, draws = table.filter(participant=person.participant), store.person_draws(person)
        assert set(draws) >= {*store.study.names, "log_likelihood"}
        for name, values in draws.items():
            np.testing.assert_array_equal(values[rows["chain"], rows["draw"]], rows[name])


def test_the_summary_and_the_manifest_come_out_as_they_were(config):
    folder = load_spec(config).output
    keys = ["level", "group", "participant", "parameter"]
    before = pl.read_parquet(folder / "summary.parquet").filter(~pl.col("parameter").str.ends_with("_mean"))
    manifest = json.loads((folder / "manifest.json").read_text())
    result = CliRunner().invoke(main, ["summarize", str(config), "--allow-unconverged"])
    assert result.exit_code == 0, result.output
    both = before.join(pl.read_parquet(folder / "summary.parquet"), keys, nulls_equal=True)
    assert len(both) == len(before) > 0
    for name in ("mean", "median", "hpd_low", "hpd_high"):
        np.testing.assert_allclose(both[f"{name}_right"], both[name], rtol=1e-12)
    assert json.loads((folder / "manifest.json").read_text()).items() >= manifest.items()
