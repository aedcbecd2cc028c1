"""`cartsfit slurm`."""

from __future__ import annotations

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
    from cartsfit.execution.resources import plan_array
    from cartsfit.execution.slurm import submit, write_scripts
    from cartsfit.fitting.study import load_study
    from cartsfit.fitting.units import count_units
    from cartsfit.store.clearing import require_consent
    from cartsfit.store.limits import check_storable
    from cartsfit.store.results import Store

    store = Store(load_study(spec))
    check_storable(store.study, store.units)
    require_consent(store, force)
    missing = [unit for unit in store.units if not store.is_current(unit)]
    plan = plan_array(store, missing)
    overrides = click.get_current_context().params["overrides"]
    script = write_scripts(spec, plan, overrides, force, allow_unconverged)
    if missing:
        say(
            f"{count_units(len(missing))} to fit, in {len(plan.indices):,} of {plan.shards:,} shards."
            f" Each task asks for time {plan.fit.time}, memory {plan.fit.memory} and cpus {plan.fit.cpus}."
        )
    else:
        say("Every unit is fitted already, so there is only the summarising job.")
    if submit_now:
        click.echo("\n".join(submit(script)))
        say(f"Submitted. `cartsfit status` shows the progress, and the logs go to {script.parent / 'logs'}")
    else:
        say(f"To submit, add --submit or run: bash {shlex.quote(str(script))}")
