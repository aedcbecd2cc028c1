"""`cartsfit.fit`, `load`, `predict_prior`, `compare` and `simulate`."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Literal, overload

import pandas as pd
import pyarrow as pa

from cartsfit.analyses.terminal import terminal_tables
from cartsfit.api import COMPARISON_DRAWS, DRAWS_RANGE, PREDICTION_DRAWS
from cartsfit.api.analyses import short_names, write_comparison, write_predictions
from cartsfit.api.calling import as_a_command, require_count, say
from cartsfit.api.fitting import fit_here
from cartsfit.api.inputs import PathLike, SpecLike, as_spec, as_table, column_names, keys_of
from cartsfit.api.reopening import open_with_trials, read_manifest
from cartsfit.api.result import Fit, warn_if_unconverged
from cartsfit.api.simulation import simulate_trials
from cartsfit.errors import InputError
from cartsfit.fitting.study import Study, load_study
from cartsfit.store.identity import digest, settings_of
from cartsfit.store.provenance import data_settings_of
from cartsfit.trials.exporting import export_table


def fit(spec: SpecLike, data: Any = None, *, jobs: int | None = None, force: bool = False) -> Fit:
    """Fit what is not fitted yet, as `cartsfit fit` does.

    `spec` is a spec file, or a dict of the same keys. `data` is a pandas, Polars or Arrow table, or a path,
    in place of `data.path`. `jobs` limits the cores, and `force` replaces stored results of another spec.
    """
    with as_a_command(jobs):
        store = fit_here(_study_of(spec, data), jobs, None, force, say)
        for note in (note for shown in terminal_tables(store) for note in shown.notes):
            say(f"Note: {note}")
        result = Fit(store.folder, store)
    warn_if_unconverged(result)
    return result


def _study_of(spec: SpecLike, data: Any) -> Study:
    study = load_study(as_spec(spec, data))
    named = "output" in keys_of(spec) or (not isinstance(spec, Mapping) and data is None)
    return study if named else _in_a_folder_of_its_own(study)


def _in_a_folder_of_its_own(study: Study) -> Study:
    """Named after all that decides the draws: the same fit is found again, and no other replaces it."""
    spec, people = study.spec, study.people
    data = [(one.participant, one.group, one.condition, study.fingerprint(one)) for one in people]
    settings = spec.model_dump(mode="json", include={"parameters", "sampler"}), data_settings_of(spec)
    inputs = digest([settings_of(study), settings, study.versions, study.model.source_digest, data])
    output = spec.output.with_name(f"{spec.output.name}_{inputs[:10]}")
    return replace(study, spec=spec.model_copy(update={"output": output}))


def load(folder: PathLike, *, spec: SpecLike | None = None, data: Any = None) -> Fit:
    """Open a results folder. Its tables and draws need nothing else.

    `predict`, `report`, `compare` and the pointwise log likelihood need the trials, and look for them where
    they were. Give `data` if they were a table in memory or have moved, and `spec` for a model of your own.
    """
    with as_a_command():
        path, store = Path(folder).expanduser().absolute(), None
        if spec is not None or data is not None:
            store = open_with_trials(path, read_manifest(path), spec, data)
        result = Fit(path, store)
    warn_if_unconverged(result)
    return result


def predict_prior(
    spec: SpecLike,
    data: Any = None,
    *,
    by: str | Sequence[str] = (),
    draws: int = PREDICTION_DRAWS,
    jobs: int | None = None,
) -> pd.DataFrame:
    """What the priors alone predict, beside what was observed, as `cartsfit predict --prior` gives it."""
    require_count("draws", draws, *DRAWS_RANGE)
    with as_a_command(jobs):
        columns = column_names(by)
        store, path, _ = write_predictions(_study_of(spec, data).spec, columns, draws, None, jobs, prior=True)
    return store.files.read_table(path)


def compare(*fits: Fit, draws: int = COMPARISON_DRAWS, jobs: int | None = None, **named: Fit) -> pd.DataFrame:
    """Compare fits of the same trials, as `cartsfit compare` does. Keywords name them: `free=a, fixed=b`."""
    require_count("draws", draws, *DRAWS_RANGE)
    everyone = [*fits, *named.values()]
    if not everyone or not all(isinstance(each, Fit) for each in everyone):
        raise InputError("compare takes what `fit` or `load` returned, as in compare(a, b)")
    names = [*short_names([each.folder for each in fits]), *named]
    if len({each.folder.resolve() for each in everyone}) < len(everyone) or len(set(names)) < len(names):
        raise InputError("compare takes each fit, and each name, only once")
    with as_a_command(jobs):
        stores = {name: each.open_store() for name, each in zip(names, everyone, strict=True)}
        _, table = write_comparison(stores, draws, None, jobs, say)
    for each in everyone:
        warn_if_unconverged(each)
    return table


@overload
def simulate(
    spec: SpecLike, data: Any = None, *, params: Any = None, truth: Literal[False] = False
) -> pd.DataFrame: ...
@overload
def simulate(
    spec: SpecLike, data: Any = None, *, params: Any = None, truth: Literal[True]
) -> tuple[pd.DataFrame, pd.DataFrame]: ...
def simulate(
    spec: SpecLike, data: Any = None, *, params: Any = None, truth: bool = False
) -> pd.DataFrame | tuple[pd.DataFrame, pd.DataFrame]:
    """Simulated trials, as `cartsfit simulate` draws them; with `truth`, also the values behind them.

    `data` gives the design. `params` is a table or a path with each person's values; default: drawn ones.
    """
    with as_a_command(), TemporaryDirectory() as folder:
        if params is not None and not isinstance(params, str | os.PathLike):
            export_table(as_table(params, "params"), Path(folder, "params.parquet"))
            params = Path(folder, "params.parquet")
        settings = as_spec(spec, data, needs_trials=False)
        design = "own" if data is not None else None
        tables = simulate_trials(settings, None if params is None else Path(params), design, say)
    trials, values = map(_with_plain_labels, tables)
    return (trials, values) if truth else trials


def _with_plain_labels(table: pa.Table) -> pd.DataFrame:
    """Categorical columns would surprise: they refuse new labels, and comparison with each other."""
    frame = table.to_pandas()
    return frame.astype({name: frame[name].cat.categories.dtype for name in frame.select_dtypes("category")})
