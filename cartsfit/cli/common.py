"""What the commands share: the spec argument and the way they print."""

import functools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    pass

set_option = click.option(
    "--set",
    "overrides",
    multiple=True,
    metavar="KEY=VALUE",
    help="Override a key of the spec, as in sampler.seed=2. May be repeated.",
)
output_option = click.option(
    "-o",
    "--output",
    required=True,
    metavar="OUT",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write: .parquet, .csv or .tsv.",
)


def spec_command(function: Callable[..., None]) -> Callable[..., None]:
    """Add CONFIG and --set, and pass the loaded spec first. Goes below `@click.command()`."""

    @click.argument("config", type=click.Path(path_type=Path))
    @set_option
    @functools.wraps(function)
    def with_spec(config: Path, overrides: tuple[str, ...], **options: Any) -> None:
        from cartsfit.spec.loading import load_spec

        function(load_spec(config, overrides), **options)

    return with_spec


def say(text: str) -> None:
    """Progress and messages go to stderr; results go to stdout."""
    click.echo(text, err=True)


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"Note: {note}")


def show_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print aligned columns, with numbers to the right."""
    rows = list(rows)
    numeric = [any(isinstance(row[i], int | float) for row in rows) for i in range(len(header))]
    lines = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    for line in lines:
        cells = (
            cell.rjust(width) if right else cell.ljust(width)
            for cell, width, right in zip(line, widths, numeric, strict=True)
        )
        click.echo("  ".join(cells).rstrip())


def _cell(value: object) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"
    if isinstance(value, int):
        return f"{value:,}"
    # A label must not be able to steer the terminal.
    return "".join(letter if letter.isprintable() else repr(letter)[1:-1] for letter in str(value))
