"""`cartsfit recover`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from cartsfit.cli.common import say, show_table, spec_command
from cartsfit.cli.results import jobs_option

if TYPE_CHECKING:
    from cartsfit.spec.schema import Spec


@click.command()
@spec_command
@click.option(
    "--replicates",
    "-n",
    type=click.IntRange(1, 100_000),
    metavar="N",
    help="Times to simulate and fit the whole study. Default: enough for 30 people.",
)
@click.option(
    "--truth",
    type=click.Choice(["plausible", "prior"], case_sensitive=False),
    default="plausible",
    show_default=True,
    help="Draw true values as `simulate` does, or from the spec's priors, which tests calibration.",
)
@jobs_option
def command(spec: Spec, replicates: int | None, truth: str, jobs: int | None) -> None:
    """Simulate, refit, and show bias, coverage and calibration."""
    from cartsfit.api.simulation import write_recovery

    path, summary = write_recovery(spec, replicates, truth == "prior", jobs, say)
    shown = ["parameter", "cases", "bias", "rmse", "correlation", "coverage"]
    if truth == "prior":
        shown.append("calibrated")
    show_table(shown, [[row[name] for name in shown] for row in summary.to_pylist()])
    say(f"Recovery is in {path}")
