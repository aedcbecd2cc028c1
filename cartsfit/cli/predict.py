"""`cartsfit predict`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cartsfit.cli.analyses import draws_option, table_option, warn_if_unconverged
from cartsfit.cli.common import say, show_table, spec_command
from cartsfit.cli.results import jobs_option

if TYPE_CHECKING:
    import pyarrow as pa

    from cartsfit.spec.schema import Spec


@click.command()
@spec_command
@click.option(
    "--by",
    multiple=True,
    metavar="COLUMNS",
    help="Break trials down by these columns, separated by commas. Default: the model's own cells.",
)
@draws_option(200, "Posterior draws to simulate from.")
@table_option("predictions.parquet (with --by, predictions_by_<columns>.parquet) in the results folder")
@jobs_option
def command(spec: Spec, by: tuple[str, ...], draws: int, output: Path | None, jobs: int | None) -> None:
    """Posterior predictive summaries beside the observed ones."""
    from cartsfit.analyses.prediction import predict
    from cartsfit.fitting.study import load_study
    from cartsfit.store.results import open_results
    from cartsfit.trials import Column
    from cartsfit.trials.exporting import check_destination
    from cartsfit.trials.source import IDENTIFIERS

    asked = list(dict.fromkeys(name.strip() for names in by for name in names.split(",") if name.strip()))
    names = [name for name in asked if name.lower() not in IDENTIFIERS]  # every table is split by those
    store = open_results(load_study(spec, extra=[Column(name, "auto", False, True) for name in names]))
    suffix = "_by_" + re.sub(r"\W", "-", "_".join(asked))[:100] if asked else ""
    path = output or store.folder / f"predictions{suffix}.parquet"
    check_destination(path, store.study.trials.files)
    _show(predict(store, path, [tuple(names)] if asked else store.study.model.cells, draws, jobs))
    warn_if_unconverged(store)
    say(f"Predictions are in {path}")


def _show(groups: pa.Table) -> None:
    """Each group's fit over all trials, and its typical miss in the first breakdown's cells."""
    rows = groups.to_pylist()
    breakdown = next((row["breakdown"] for row in rows if row["breakdown"]), None)
    labels = [name for name in ("group", "condition", "statistic") if name in groups.column_names]
    shown = []
    for row in rows:
        if not row["breakdown"] and not re.match(r"rt_(mean_|q[37])", row["statistic"]):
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
    show_table(
        [*labels, "observed", "predicted", "95% band", "mean miss in a cell" if breakdown else ""], shown
    )
