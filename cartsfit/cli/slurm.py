"""`cartsfit slurm`."""

import shlex
from typing import TYPE_CHECKING

import click

from cartsfit.cli.common import say, spec_command
from cartsfit.cli.results import force_option, unconverged_option

if TYPE_CHECKING:
    from cartsfit.spec.schema import Spec


@click.command()
@spec_command
@click.option("--submit", "submit_now", is_flag=True, help="Submit the jobs too, and print their ids.")
@force_option
@unconverged_option
def command(spec: Spec, submit_now: bool, force: bool, allow_unconverged: bool) -> None:
    """Write a SLURM job array for what is not fitted yet."""
    from cartsfit.api.fitting import write_job_array
    from cartsfit.execution.slurm import submit
    from cartsfit.fitting.study import load_study

    overrides = click.get_current_context().params["overrides"]
    script = write_job_array(load_study(spec), overrides, force, allow_unconverged, say)
    if submit_now:
        click.echo("\n".join(submit(script)))
        say(f"Submitted. `cartsfit status` shows the progress, and the logs go to {script.parent / 'logs'}")
    else:
        say(f"To submit, add --submit or run: bash {shlex.quote(str(script))}")
