"""`cartsfit report`."""

from __future__ import annotations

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
    from cartsfit.report.page import write_report
    from cartsfit.report.results import Results
    from cartsfit.store.opening import open_results

    results = Results(open_results(spec))
    page = write_report(results, jobs)
    for name in results.stale:
        say(f"Left out {name}, which was made from another fit or spec")
    warn_if_unconverged(results.store)
    say(f"The report is in {page}")
