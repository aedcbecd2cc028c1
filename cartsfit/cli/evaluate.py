"""`cartsfit evaluate`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from cartsfit.cli.common import output_option, say, say_notes, spec_command

if TYPE_CHECKING:
    from cartsfit.spec.schema import Spec


@click.command()
@spec_command
@click.option(
    "--params",
    type=click.Path(path_type=Path),
    help="A table with participant and a column for each parameter. Default: the posterior medians.",
)
@output_option
def command(spec: Spec, params: Path | None, output: Path) -> None:
    """Write each trial's log likelihood and latent states."""
    from cartsfit.analyses.evaluation import evaluate_trials, posterior_medians
    from cartsfit.analyses.given import GivenValues
    from cartsfit.fitting.study import load_study
    from cartsfit.store.results import open_results
    from cartsfit.trials.exporting import check_destination, export_table

    study = load_study(spec)
    check_destination(output, [*study.trials.files, *([params] if params else [])])
    say_notes(study.trials.notes)
    if params:
        values = GivenValues(params).values(study, say)
    else:
        store = open_results(study)
        if unconverged := sum(not store.converged(person) for person in study.people):
            say_notes([f"The medians of {unconverged:,} of the people come from fits that did not converge."])
        values = posterior_medians(store)
    table = evaluate_trials(study, values)
    export_table(table, output)
    scored = table["log_likelihood"].drop_null().to_numpy()
    say(f"Wrote {output}: {len(table):,} trials, {len(scored):,} scored, log likelihood {scored.sum():,.4f}")
