"""`cartsfit table`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from cartsfit.cli.analyses import warn_if_unconverged
from cartsfit.cli.common import say, spec_command

if TYPE_CHECKING:
    from cartsfit.spec.schema import Spec


@click.command()
@spec_command
@click.option(
    "--output",
    "-o",
    required=True,
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write: .csv, .md, .tex or .docx.",
)
def command(spec: Spec, output: Path) -> None:
    """A manuscript's tables, as CSV, Markdown, LaTeX or Word."""
    from cartsfit.api.analyses import write_manuscript_table
    from cartsfit.store.opening import open_results

    write_manuscript_table(store := open_results(spec), output)
    warn_if_unconverged(store)
    say(f"Wrote {output}")
