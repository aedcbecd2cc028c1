"""`cartsfit evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from cartsfit.cli.common import output_option, say, spec_command

if TYPE_CHECKING:
    from cartsfit.spec.schema import Spec


@click.command()
@spec_command
@click.option(
    "--params",
    type=click.Path(path_type=Path),
    help="A table with participant and a column for each parameter. Default: the posterior medians.",
)
@output_option
def command(spec: Spec, params: Path | None, output: Path) -> None:
    """Write each trial's log likelihood and latent states."""
    from cartsfit.api.analyses import write_evaluation

    table = write_evaluation(spec, params, output, say)
    scored = table["log_likelihood"].drop_null().to_numpy()
    say(f"Wrote {output}: {len(table):,} trials, {len(scored):,} scored, log likelihood {scored.sum():,.4f}")
