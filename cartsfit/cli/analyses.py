"""What the commands that analyse a finished fit share."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cartsfit.api import DRAWS_RANGE
from cartsfit.cli.common import say

if TYPE_CHECKING:
    from cartsfit.store.results import Store

_DRAWS = click.IntRange(*DRAWS_RANGE)


def draws_option(default: int, text: str) -> Any:
    return click.option("--draws", type=_DRAWS, default=default, show_default=True, metavar="N", help=text)


def table_option(default: str) -> Any:
    path = click.Path(dir_okay=False, path_type=Path)
    return click.option("--output", "-o", type=path, callback=_parquet, help=f"Default: {default}.")


def _parquet(context: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    if path and path.suffix.lower() != ".parquet":
        raise click.BadParameter(f"{path.name!r} should end in .parquet")
    return path


def warn_if_unconverged(store: Store) -> None:
    from cartsfit.fitting.units import name_units

    if short := [unit for unit in store.units if not store.records[unit].converged]:
        say(f"Not converged in {store.folder}, and marked so in the table: {name_units(short)}")
