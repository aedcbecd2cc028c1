"""`cartsfit recover`."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import click

from cartsfit.cli.common import say, show_table, spec_command
from cartsfit.cli.results import jobs_option

if TYPE_CHECKING:
    from cartsfit.spec.schema import Spec

_DEFAULT_PEOPLE = 30


@click.command()
@spec_command
@click.option(
    "--replicates",
    "-n",
    type=click.IntRange(1, 100_000),
    metavar="N",
    help=f"Times to simulate and fit the whole study. Default: enough for {_DEFAULT_PEOPLE} people.",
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
    from cartsfit.analyses.recovery import design_of, not_generative, recover, recovery_summary
    from cartsfit.store.frames import write_table
    from cartsfit.store.identity import digest, settings_of

    study, from_prior = design_of(spec), truth == "prior"
    replicates = replicates or math.ceil(_DEFAULT_PEOPLE / len(study.people))
    for reason in not_generative(study) if from_prior else ():
        say(f"Note: {reason}, so the ranks need not be uniform")
    spec.output.mkdir(parents=True, exist_ok=True)  # an unwritable folder should fail before the work
    say(f"Replicates: {replicates:,}; people in each: {len(study.people):,}")
    cases = recover(study, replicates, from_prior, jobs)
    summary, stamp = recovery_summary(cases, from_prior), digest(settings_of(study))
    write_table(spec.output / "recovery_cases.parquet", cases, stamp)
    write_table(spec.output / "recovery.parquet", summary, stamp)

    shown = ["parameter", "cases", "bias", "rmse", "correlation", "coverage"]
    if from_prior:
        shown.append("calibrated")
    show_table(shown, [[row[name] for name in shown] for row in summary.to_pylist()])
    converged = cases["converged"].to_pylist()
    if not all(converged):
        say(f"{1 - sum(converged) / len(converged):.1%} of the cases are from unconverged fits; they count")
    say(f"Recovery is in {spec.output / 'recovery.parquet'}")
