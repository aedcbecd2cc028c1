"""`cartsfit predict`."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cartsfit.api import PREDICTION_DRAWS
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
@draws_option(PREDICTION_DRAWS, "Posterior draws to simulate from.")
@table_option("predictions.parquet (with --by, predictions_by_<columns>.parquet) in the results folder")
@jobs_option
def command(spec: Spec, by: tuple[str, ...], draws: int, output: Path | None, jobs: int | None) -> None:
    """Posterior predictive summaries beside the observed ones."""
    from cartsfit.api.analyses import write_predictions

    store, path, groups = write_predictions(spec, by, draws, output, jobs)
    _show(groups)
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
