"""`cartsfit predict`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from cartsfit.api import PREDICTION_DRAWS
from cartsfit.cli.analyses import draws_option, table_option, warn_if_unconverged
from cartsfit.cli.common import say, show_table, spec_command
from cartsfit.cli.results import jobs_option

if TYPE_CHECKING:
    from cartsfit.spec.schema import Spec


@click.command()
@spec_command
@click.option(
    "--by",
    multiple=True,
    metavar="COLUMNS",
    help="Break trials down by these columns, separated by commas. Default: the model's own cells.",
)
@click.option("--prior", is_flag=True, help="Simulate from the priors, which needs no fit.")
@draws_option(PREDICTION_DRAWS, "Draws to simulate from.")
@table_option("[prior_]predictions[_by_<columns>].parquet in the results folder")
@jobs_option
def command(
    spec: Spec, by: tuple[str, ...], prior: bool, draws: int, output: Path | None, jobs: int | None
) -> None:
    """Predictive summaries beside the observed ones."""
    from cartsfit.analyses.misfit import misfit
    from cartsfit.api.analyses import typical_misses, write_predictions

    store, path, groups = write_predictions(spec, by, draws, output, jobs, prior=prior)
    show_table(*typical_misses(groups))
    if not prior:
        say(misfit(store.study.model, groups.to_pandas()).text)
        warn_if_unconverged(store)
    say(f"{'Prior predictions' if prior else 'Predictions'} are in {path}")
