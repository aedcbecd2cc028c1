"""`cartsfit simulate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from cartsfit.cli.common import output_option, say, spec_command

if TYPE_CHECKING:
    from cartsfit.spec.schema import Spec


@click.command()
@spec_command
@output_option
@click.option(
    "--params",
    type=click.Path(path_type=Path),
    help="A table with participant and a column for each parameter. Default: drawn values.",
)
@click.option(
    "--design",
    type=click.Choice(["own", "built-in"]),
    help="Default: your data's own, unless the spec has simulate.groups or the data do not exist yet.",
)
@click.option("--force", is_flag=True, help="Allow OUT to replace the spec's data file.")
def command(spec: Spec, output: Path, params: Path | None, design: str | None, force: bool) -> None:
    """Simulate trials, and write their true values beside them."""
    from cartsfit.api.simulation import write_simulation

    truth = write_simulation(spec, output, params, design, force, say)
    say(f"Wrote {output}. The true values are in {truth}")
