"""What is made of a finished fit, and where it is written."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from pathlib import Path

import pandas as pd
import pyarrow as pa

from cartsfit.analyses.comparison import compare
from cartsfit.analyses.documents import WRITERS
from cartsfit.analyses.evaluation import evaluate_trials, posterior_medians
from cartsfit.analyses.given import GivenValues
from cartsfit.analyses.manuscript import long_table, printed_tables
from cartsfit.analyses.outputs import current_manifest
from cartsfit.analyses.prediction import predict
from cartsfit.analyses.prior import PriorStore
from cartsfit.analyses.sensitivity import sensitivity
from cartsfit.errors import InputError
from cartsfit.files import atomic
from cartsfit.fitting.study import load_study
from cartsfit.spec.schema import Spec
from cartsfit.store.frames import write_table
from cartsfit.store.opening import open_results, open_store
from cartsfit.store.results import Store
from cartsfit.trials import Column
from cartsfit.trials.exporting import check_destination, export_table
from cartsfit.trials.finding import find_files
from cartsfit.trials.source import IDENTIFIERS


def write_predictions(
    spec: Spec, by: Sequence[str], draws: int, output: Path | None, jobs: int | None, *, prior: bool = False
) -> tuple[Store, Path, pa.Table]:
    """The fit, the file, and the groups' rows of it. Each of `by` may name several columns, with commas."""
    asked = list(dict.fromkeys(name.strip() for names in by for name in names.split(",") if name.strip()))
    names = [name for name in asked if name.lower() not in IDENTIFIERS]  # every table is split by those
    extra = [Column(name, "auto", False, True) for name in names]
    store = (
        PriorStore(open_store(spec, extra=extra).study, draws) if prior else open_results(spec, extra=extra)
    )
    suffix = "_by_" + re.sub(r"\W", "-", "_".join(asked))[:100] if asked else ""
    stem = "prior_predictions" if prior else "predictions"
    path = _destination([store], f"{stem}{suffix}.parquet", output)
    breakdowns = [tuple(names)] if asked else store.study.model.cells
    with nullcontext(output) if output else store.files.writing(path) as file:
        groups = predict(store, file, breakdowns, draws, jobs)
    return store, path, groups


def write_sensitivity(store: Store, output: Path | None, jobs: int | None) -> tuple[Path, pd.DataFrame]:
    path, table = _destination([store], "sensitivity.parquet", output), sensitivity(store, jobs)
    (write_table if output else store.files.write_table)(path, table, store.digest)
    return path, table


def write_manuscript_table(store: Store, path: Path) -> pd.DataFrame:
    """In the format that the name ends in. Gives the table's long form."""
    if path.suffix.lower() not in (".csv", *WRITERS):
        raise InputError(f"{path}: the name should end in .csv, .md, .tex or .docx")
    if path.suffix.lower() == ".csv":
        check_destination(path, data_files(store.study.spec))
    current_manifest(store)
    table = long_table(store)
    if path.suffix.lower() == ".csv":
        labels = table.select_dtypes(exclude="number").astype("string").fillna("").astype("category")
        export_table(pa.Table.from_pandas(table.assign(**labels), preserve_index=False), path)
    else:
        with atomic(path) as temporary:
            WRITERS[path.suffix.lower()](printed_tables(table), temporary)
    return table


def typical_misses(groups: pa.Table) -> tuple[list[str], list[list[object]]]:
    """Each group's fit over all trials, and its typical miss in the first breakdown's cells."""
    rows = groups.to_pylist()
    breakdown = next((row["breakdown"] for row in rows if row["breakdown"]), None)
    labels = [name for name in ("group", "condition", "statistic") if name in groups.column_names]
    shown = []
    for row in rows:
        if not row["breakdown"] and not re.match(r"rt_(mean_|q[37]|q\d+_)", row["statistic"]):
            misses = [
                (abs(cell["observed"] - cell["predicted"]), cell["trials"])
                for cell in rows
                if cell["breakdown"] == breakdown
                and cell["predicted"] is not None
                and all(cell[name] == row[name] for name in labels)
            ]
            miss = sum(size * count for size, count in misses) / sum(c for _, c in misses) if misses else None
            band = None if row["predicted"] is None else f"{row['low_95']:.3f} to {row['high_95']:.3f}"
            shown.append([*(row[name] for name in labels), row["observed"], row["predicted"], band, miss])
    header = [*labels, "observed", "predicted", "95% band", "mean miss in a cell" if breakdown else ""]
    return header, shown


def _destination(stores: Sequence[Store], name: str, output: Path | None) -> Path:
    """The file that the user chose, or else `name` in the first results folder; checked before the work."""
    if output is None:
        stores[0].files.require_free(name)
        return stores[0].folder / name
    check_destination(output, [file for store in stores for file in store.study.trials.files])
    return output


def short_names(paths: Sequence[Path]) -> list[str]:
    """The files' stems or, where those repeat, as much of the paths as tells them apart."""
    if len({path.stem for path in paths}) == len(paths):
        return [path.stem for path in paths]
    return [str(path.relative_to(os.path.commonpath(paths))) for path in paths]


def write_comparison(
    stores: Mapping[str, Store], draws: int, output: Path | None, jobs: int | None, say: Callable[[str], None]
) -> tuple[Path, pd.DataFrame]:
    first = next(iter(stores.values()))
    path = _destination(list(stores.values()), "comparison.parquet", output)
    table = compare(stores, path.parent, draws, jobs)
    (write_table if output else first.files.write_table)(path, table, first.digest)
    for row in table[: len(stores)].to_dict("records"):
        if row["pareto_k_high"]:
            say(
                f"{row['model']}: Pareto k is too high on {row['pareto_k_high']:,} of {row['trials']:,}"
                " trials, whose part of elpd_loo is unreliable"
            )
    return path, table


def write_page(store: Store, jobs: int | None, say: Callable[[str], None]) -> Path:
    # Only the report should wait for Matplotlib to load.
    from cartsfit.report.page import write_report
    from cartsfit.report.results import Results

    page = write_report(results := Results(store), jobs)
    for name in results.stale:
        say(f"Left out {name}, which was made from another fit or spec")
    return page


def write_evaluation(spec: Spec, params: Path | None, output: Path, say: Callable[[str], None]) -> pa.Table:
    """Each trial's log likelihood and latent states, at the given values or else the posterior medians."""
    check_destination(output, [*data_files(spec), *([params] if params else [])])
    if params:
        given = GivenValues(params)
        study = load_study(given.suited(spec, say))
        values = given.values(study, say)
    else:
        store = open_results(spec)
        study, values = store.study, posterior_medians(store)
        if unconverged := sum(not store.converged(person) for person in study.people):
            say(f"Note: The medians of {unconverged:,} of the people come from fits that did not converge.")
    for note in study.trials.notes:
        say(f"Note: {note}")
    table = evaluate_trials(study, values)
    export_table(table, output)
    return table


def data_files(spec: Spec) -> list[Path]:
    """The spec's inputs, or none where they do not exist yet."""
    try:
        return [*find_files(spec.data.path, "data.path"), *filter(None, [spec.data.participants])]
    except InputError:
        return []
