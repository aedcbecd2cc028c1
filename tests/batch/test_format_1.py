"""Results stored in format 1 must open, whole, in every release.

Release 0.1.0 wrote format_1/, and 0.2.0 wrote release_0_2_0/. Never fit either again.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from cartsfit.cli.main import main
from cartsfit.errors import InputError, RunError
from cartsfit.spec.loading import load_spec
from cartsfit.store.opening import open_results

HERE = Path(__file__).parent
SPECS = [*sorted(HERE.glob("format_1/*.yaml")), *sorted(HERE.glob("release_0_2_0/*.yaml"))]


def copied(spec, tmp_path):
    return shutil.copytree(spec.parent, tmp_path / "moved") / spec.name


@pytest.fixture(params=SPECS, ids=lambda spec: spec.stem)
def config(request, tmp_path):
    return copied(request.param, tmp_path)


def run(command, config, *arguments, status=0):
    result = CliRunner().invoke(main, [command, str(config), *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_every_draw_opens_under_the_model_that_made_it(config):
    store = open_results(load_spec(config))
    study, table = store.study, pl.read_parquet(store.folder / "draws" / "participants")
    for person in study.people:
        rows, draws = table.filter(participant=person.participant), store.person_draws(person)
        rows = rows.filter(condition=person.condition) if person.condition else rows
        for name, values in draws.items():
            np.testing.assert_array_equal(values[rows["chain"], rows["draw"]], rows[name])
        values = np.column_stack([draws[name].ravel() for name in study.names])
        by_trial = study.trace(person, values)["log_likelihood"][:, study.scored(person)]
        np.testing.assert_allclose(by_trial.sum(1), draws["log_likelihood"].ravel(), rtol=1e-6)


def test_the_summary_and_the_manifest_come_out_as_they_were(config):
    folder = load_spec(config).output
    before = pl.read_parquet(folder / "summary.parquet").filter(~pl.col("parameter").str.ends_with("_mean"))
    keys = [name for name in ("level", "group", "condition", "participant", "parameter") if name in before]
    manifest = json.loads((folder / "manifest.json").read_text())
    run("summarize", config, "--allow-unconverged", "-j1")
    both = before.join(pl.read_parquet(folder / "summary.parquet"), keys, nulls_equal=True)
    assert len(both) == len(before) > 0
    for name in ("mean", "median", "hpd_low", "hpd_high"):
        np.testing.assert_allclose(both[f"{name}_right"], both[name], rtol=1e-12)
    rewritten = json.loads((folder / "manifest.json").read_text())
    for key in ("format_version", "spec", "seed", "data_hashes", "packages", "digest", "converged", "units"):
        assert rewritten[key] == manifest[key], key


def test_every_reading_command_runs(config):
    twin = shutil.copy(config, config.with_name("twin.yaml"))
    assert "unconverged" in run("status", config).stdout
    run("predict", config, "--draws=40", "-j1")
    run("compare", config, twin, "--draws=40", "-j1")
    run("evaluate", config, "-o", config.with_name("trials.parquet"))
    if config.stem in ("cut_off", "timeouts", "covariate"):
        assert "Left out" not in run("report", config, "-j1").stderr


@pytest.mark.parametrize("name", ["cut_off", "timeouts", "own"])
def test_without_a_manifest_the_stamps_vouch(name, tmp_path):
    config = copied(HERE / "release_0_2_0" / f"{name}.yaml", tmp_path)
    (load_spec(config).output / "manifest.json").unlink()
    run("summarize", config, "--allow-unconverged", "-j1")


def test_changed_trials_are_noticed(config):
    spec = load_spec(config)
    trials = pl.read_csv(spec.data.path)
    trials.with_columns(pl.col("rt") + 0.001).write_csv(spec.data.path)
    with pytest.raises(RunError, match="no results"):
        open_results(spec)


@pytest.mark.parametrize(
    ("name", "change", "named"),
    [
        ("cut_off", "options.contaminant=0.1", "options.contaminant: 0.02 there, 0.1 now"),
        ("cut_off", "priors=default", "priors"),
        ("cut_off", "parameters.a.mu=normal(0, 3)", "parameters.a.mu"),
        ("cut_off", "data.score_where=rt < 2.3", "data.score_where"),
        ("timeouts", "sampler.seed=2", "sampler.seed"),
        ("covariate", "pooling=none", "pooling"),
    ],
)
def test_what_the_spec_says_otherwise_is_refused(name, change, named):
    with pytest.raises(InputError, match=named):
        open_results(load_spec(HERE / "release_0_2_0" / f"{name}.yaml", [change]))


def test_an_edited_model_file_is_noticed(tmp_path):
    config = copied(HERE / "release_0_2_0" / "own.yaml", tmp_path)
    model = config.with_suffix(".py")
    model.write_text(model.read_text().replace("0.5", "0.4"))
    with pytest.raises(RunError, match="model file changed"):
        open_results(load_spec(config))


def test_only_force_replaces_old_results_and_then_wholly(tmp_path):
    config = copied(HERE / "release_0_2_0" / "own.yaml", tmp_path)
    folder = load_spec(config).output
    mine = folder / "derived" / "mine.parquet"
    shutil.copy(folder / "derived" / "medians.parquet", mine)
    # Those releases kept the checkpoint of a unit that had left the data.
    left_behind = folder / "state" / "units" / "gone_0123456789ab.checkpoint"
    left_behind.write_bytes(b'{"stamp": {}, "seconds": 1, "progress": 1, "size": 0}\n')
    assert "fitted by cartsfit 0.2.0" in run("fit", config, status=2).stderr
    run("fit", config, "--force", "--allow-unconverged", "-j1")
    assert open_results(load_spec(config)).files.read_manifest()["format_version"] == 2
    assert not left_behind.exists()
    assert mine.exists() and not (folder / "predictions_by_evidence.parquet").exists()
