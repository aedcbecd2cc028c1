"""`cartsfit recover`."""

from typing import TYPE_CHECKING, Any

import click

from cartsfit.cli.common import say, show_table, spec_command
from cartsfit.cli.results import jobs_option

if TYPE_CHECKING:
    import pandas as pd

    from cartsfit.spec.schema import Spec

_MOST_SHOWN = 60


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
    """Simulate, refit, and show bias, coverage, calibration and power."""
    from cartsfit.api.simulation import write_recovery

    summary, power = write_recovery(spec, replicates, truth == "prior", jobs, say)
    shown = ["parameter", "cases", "bias", "rmse", "correlation", "coverage"]
    _show(summary[shown + ["calibrated"] * (truth == "prior")])
    if truth != "prior" and power["leading"].any():
        _show_power(power[power["leading"]])
    say(f"Recovery is in {spec.output / 'recovery.parquet'}, and power in recovery_power.parquet")


def _show_power(power: pd.DataFrame) -> None:
    """What is there to be found comes first."""
    rows = power.sort_values("truth", key=lambda truth: truth == 0, kind="stable")[:_MOST_SHOWN]
    columns = ["kind", "parameter", "in", "truth", "bias", "width", "coverage", "excludes_zero"]
    click.echo()
    _show(rows.assign(**{"in": list(map(_place, rows.to_dict("records")))})[columns])
    if len(power) > len(rows):
        say(f"The file has {len(power) - len(rows):,} more such rows.")
    count = power["cases"].max()
    say(
        "excludes_zero is the power, or the false-alarm rate where the truth is 0."
        f" With {count:,} replicate(s) (-n), such a share can be off by {count**-0.5:.2f}."
    )


def _place(row: dict[Any, Any]) -> str:
    group, condition, group_b, condition_b = (
        row[name] for name in ("group", "condition", "group_b", "condition_b")
    )
    sides = (group, group_b), (condition, condition_b)
    return " × ".join(a if b in (None, a) else f"{a} − {b}" for a, b in sides if a is not None)


def _show(table: pd.DataFrame) -> None:
    show_table(list(table), table.astype(object).where(table.notna(), None).to_numpy().tolist())
