"""`cartsfit simulate`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from cartsfit.cli.common import output_option, say, say_notes, spec_command
from cartsfit.errors import InputError

if TYPE_CHECKING:
    from cartsfit.spec.schema import Spec


@click.command()
@spec_command
@output_option
@click.option(
    "--params",
    type=click.Path(path_type=Path),
    help="A table with participant and a column for each parameter. Default: drawn values.",
)
@click.option(
    "--design",
    type=click.Choice(["own", "built-in"]),
    help="Default: your data's own, unless the spec has simulate.groups or the data do not exist yet.",
)
@click.option("--force", is_flag=True, help="Allow OUT to replace the spec's data file.")
def command(spec: Spec, output: Path, params: Path | None, design: str | None, force: bool) -> None:
    """Simulate trials, and write their true values beside them."""
    import numpy as np

    from cartsfit.analyses import simulation
    from cartsfit.analyses.given import GivenValues
    from cartsfit.trials.exporting import check_destination, export_table, table_of

    data = _data_files(spec)
    truth = output.with_name(f"{output.stem}_truth{output.suffix}")
    check_destination(output, [params] if params else [])
    for path in (output, truth):
        check_destination(path, [] if force else data, ", or use --force")
    given = GivenValues(params) if params else None
    rng = np.random.default_rng(spec.sampler.seed)

    design = design or ("own" if data and not spec.simulate.groups else "built-in")
    if design == "own":
        study = simulation.own_design(spec)
        say_notes(study.trials.notes)
    else:
        study = simulation.built_in_design(spec, rng, given.groups() if given else None)
    values = given.values(study, say) if given else simulation.draw_values(study, rng)
    simulated = simulation.simulate_outcomes(study, values, rng)

    table = table_of(simulated.study.people)
    if not (params and truth.exists() and truth.samefile(params)):
        export_table(simulated.truth(), truth)
    export_table(table, output)
    whose = "the data's own" if design == "own" else "the built-in"
    say(f"Wrote {output}: {len(table):,} trials on {whose} design. The true values are in {truth}")


def _data_files(spec: Spec) -> list[Path]:
    from cartsfit.trials.finding import find_files

    try:
        return [*find_files(spec.data.path, "data.path"), *filter(None, [spec.data.participants])]
    except InputError:
        return []
