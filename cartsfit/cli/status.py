"""`cartsfit status`."""

from collections import Counter
from typing import TYPE_CHECKING

import click

from cartsfit.cli.common import say, show_table, spec_command

if TYPE_CHECKING:
    from cartsfit.spec.schema import Spec

_UNITS_SHOWN = 30


@click.command()
@spec_command
@click.option("--all", "list_all", is_flag=True, help="List every unit, however many there are.")
def command(spec: Spec, list_all: bool) -> None:
    """Show which units are done, running or left."""
    from cartsfit.fitting.units import count_units
    from cartsfit.store.clearing import survey
    from cartsfit.store.opening import open_store
    from cartsfit.store.status import STATES, states_of

    store = open_store(spec)
    rows = [(unit.label, state, detail) for unit, (state, detail) in states_of(store).items()]
    counts = Counter(state for _, state, _ in rows)
    rows.sort(key=lambda row: STATES.index(row[1]))
    shown = rows if list_all else rows[:_UNITS_SHOWN]
    show_table(("unit", "state", "detail"), shown)
    if len(shown) < len(rows):
        click.echo(f"and {len(rows) - len(shown):,} more, which --all lists")
    tally = ", ".join(f"{counts[state]:,} {state}" for state in reversed(STATES) if counts[state])
    click.echo(f"{count_units(len(rows))}: {tally}")
    if objections := survey(store).objections:
        say(f"{store.folder} holds results of another spec, which `fit --force` would replace:")
        for line in objections:
            say(f"  {line}")
