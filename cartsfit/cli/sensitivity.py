"""`cartsfit sensitivity`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from cartsfit.cli.analyses import table_option, warn_if_unconverged
from cartsfit.cli.common import say, show_table, spec_command
from cartsfit.cli.results import jobs_option

if TYPE_CHECKING:
    from cartsfit.spec.schema import Spec

_MOST_SHOWN = 80


@click.command()
@spec_command
@table_option("sensitivity.parquet in the results folder")
@jobs_option
def command(spec: Spec, output: Path | None, jobs: int | None) -> None:
    """How far each group result moves when the priors are scaled."""
    from cartsfit.analyses.sensitivity import sensitivity_columns, sensitivity_text
    from cartsfit.api.analyses import write_sensitivity
    from cartsfit.store.opening import open_results

    path, table = write_sensitivity(store := open_results(spec), output, jobs)
    shown = table if len(table) <= _MOST_SHOWN else table[table["verdict"] != "robust"][:_MOST_SHOWN]
    columns = sensitivity_columns(shown)
    show_table(list(columns), zip(*columns.values(), strict=True))
    say(sensitivity_text(table))
    warn_if_unconverged(store)
    say(f"Every result's sensitivity is in {path}")
