"""`cartsfit summarize`."""

from typing import TYPE_CHECKING

import click

from cartsfit.cli.common import spec_command
from cartsfit.cli.results import jobs_option, show_summary, show_verdicts, unconverged_option

if TYPE_CHECKING:
    from cartsfit.spec.schema import Spec


@click.command()
@spec_command
@jobs_option
@unconverged_option
def command(spec: Spec, jobs: int | None, allow_unconverged: bool) -> None:
    """Rebuild the tables from the stored draws."""
    from cartsfit.analyses.outputs import summarize
    from cartsfit.store.opening import open_store

    store = summarize(open_store(spec), jobs)
    show_summary(store)
    show_verdicts(store, store.units, allow_unconverged)
