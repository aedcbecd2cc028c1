"""What the commands that fit and summarise share: their options and their last words."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from cartsfit.cli.common import say, say_notes, show_table

if TYPE_CHECKING:
    from cartsfit.fitting.units import Unit
    from cartsfit.store.results import Store

UNCONVERGED_STATUS = 3
_UNITS_SHOWN = 10

jobs_option = click.option(
    "--jobs",
    "-j",
    type=click.IntRange(min=1),
    metavar="N",
    help="Cores to use. Default: all that this process may use.",
)
force_option = click.option("--force", is_flag=True, help="Replace stored results of another spec.")
unconverged_option = click.option(
    "--allow-unconverged", is_flag=True, help="Exit with 0, not 3, if some unit did not converge."
)


def show_summary(store: Store) -> None:
    from cartsfit.analyses.terminal import terminal_tables

    for number, shown in enumerate(terminal_tables(store)):
        if number:
            click.echo()
        show_table(shown.header, shown.rows)
        say_notes(shown.notes)
    say(f"Results are in {store.folder}")


def show_verdicts(store: Store, units: Sequence[Unit], allow_unconverged: bool) -> None:
    """Say which units did not converge, and exit with the status for it."""
    from cartsfit.fitting.units import count_units

    short = [unit for unit in units if not store.records[unit].converged]
    if not short:
        if units:
            say(f"Converged: {len(units):,} of {count_units(len(units))}")
        return
    say(f"Not converged: {len(short):,} of {count_units(len(units))}, marked so in every table")
    for unit in short[:_UNITS_SHOWN]:
        for problem in store.records[unit].verdict["problems"]:
            say(f"  {unit.label!r}: {problem}")
    if len(short) > _UNITS_SHOWN:
        say(f"  and {len(short) - _UNITS_SHOWN:,} more, which `cartsfit status --all` lists")
    if not allow_unconverged:
        raise click.exceptions.Exit(UNCONVERGED_STATUS)
