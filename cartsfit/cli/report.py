"""`cartsfit report`."""

from typing import TYPE_CHECKING

import click

from cartsfit.cli.analyses import warn_if_unconverged
from cartsfit.cli.common import say, spec_command
from cartsfit.cli.results import jobs_option

if TYPE_CHECKING:
    from cartsfit.spec.schema import Spec


@click.command()
@spec_command
@jobs_option
def command(spec: Spec, jobs: int | None) -> None:
    """One self-contained report.html, and its figures as files."""
    from cartsfit.api.analyses import write_page
    from cartsfit.store.opening import open_results

    page = write_page(store := open_results(spec), jobs, say)
    warn_if_unconverged(store)
    say(f"The report is in {page}")
