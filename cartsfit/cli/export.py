"""`cartsfit export`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from cartsfit.cli.analyses import warn_if_unconverged
from cartsfit.cli.common import say, spec_command

if TYPE_CHECKING:
    from cartsfit.spec.schema import Spec


@click.command()
@spec_command
@click.option(
    "--output",
    "-o",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The NetCDF file to write, as in fit.nc.",
)
@click.option("--log-likelihood", is_flag=True, help="Add each trial's log likelihood, which `az.loo` needs.")
@click.option("--thin", type=click.IntRange(min=1), default=1, metavar="N", help="Keep one draw in N.")
def command(spec: Spec, output: Path, log_likelihood: bool, thin: int) -> None:
    """Write the draws as an ArviZ file."""
    from cartsfit.api.inference_data import write_netcdf

    warn_if_unconverged(write_netcdf(spec, output, log_likelihood, thin))
    say(f"Wrote {output}")
