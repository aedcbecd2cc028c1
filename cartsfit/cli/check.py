"""`cartsfit check`."""

from typing import TYPE_CHECKING

import click

from cartsfit.cli.common import say, say_notes, show_table, spec_command

if TYPE_CHECKING:
    from cartsfit.analyses.screening import Screened
    from cartsfit.fitting.study import Study
    from cartsfit.fitting.units import Unit
    from cartsfit.spec.schema import Spec

MOST_LISTED = 200  # people; past that, only the odd ones


@click.command()
@spec_command
@click.option("--all-people", is_flag=True, help=f"List everyone, even past {MOST_LISTED} rows.")
def command(spec: Spec, all_people: bool) -> None:
    """Validate the spec and the data, and show what a fit would do."""
    from cartsfit.analyses.overview import overview_of
    from cartsfit.analyses.screening import undecided
    from cartsfit.fitting.study import load_study
    from cartsfit.fitting.units import units_of
    from cartsfit.store.limits import check_storable

    study = load_study(spec)
    check_storable(study, units := units_of(study))
    overview = overview_of(study)
    resolved = study.resolved()
    options = {"pooling": study.pooling, "rt_min": study.rt_min, **resolved["options"]}
    settings = ", ".join(f"{key}: {value}" for key, value in options.items() if value is not None)
    click.echo(f"Model: {resolved['model']} ({settings})\n")
    _show_people(overview.people, all_people)
    show_table(overview.header, overview.rows)
    excluded = study.trials.excluded
    listed = "; ".join(
        f"{words}{name} {', '.join(values)}"
        for words, lists in (("all but ", spec.data.include), ("", spec.data.exclude))
        for name, values in lists.items()
    )
    lost = f"{excluded['trials']:,} trials, {excluded['participants']:,} whole participant(s) ({listed})"
    click.echo(f"\nExcluded: {lost if listed else 'nothing'}")
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in overview.unscored.items() if count)
    click.echo(f"Not scored: {reasons or 'nothing'}\n")
    _show_priors(study)
    click.echo(f"\n{_cost(study, units)}")
    say_notes(overview.notes)
    if reason := undecided(overview.people):
        say(f"\n`cartsfit fit` will stop:\n{reason}")


def _show_people(people: list[Screened], everyone: bool) -> None:
    shown = people
    if len(people) > MOST_LISTED and not everyone:
        odd = [row for row in people if row.problem or row.oddity]
        shown = sorted(odd, key=lambda row: not row.problem)[:MOST_LISTED]
        click.echo(
            f"Screened {len(people):,} records, of which {len(odd):,} are odd. --all-people lists all."
        )
    names = ("participant", "group", "condition", "trials", "scored", "timeouts", "accuracy")
    columns = {name: [getattr(row, name) for row in shown] for name in names}
    columns["median RT (s)"] = [row.median_rt for row in shown]
    columns["screening"] = [row.problem or row.oddity for row in shown]
    columns = {name: values for name, values in columns.items() if any(each is not None for each in values)}
    if shown:
        show_table(list(columns), zip(*columns.values(), strict=True))
    click.echo()


def _show_priors(study: Study) -> None:
    from cartsfit.design.description import design_notes

    rows = study.prior_rows()
    if study.design.formulas:
        show_table(["parameter", "term", "kind", "prior"], rows)
        click.echo()
    else:
        show_table(["parameter", "prior"], [(row.parameter, row.prior) for row in rows])
    for name, formula in study.design.formulas.items():
        link = study.link(study.people[0], name).name if name in study.names else "identity"
        click.echo(f"{name if link == 'identity' else f'{link}({name})'} ~ {formula}")
    for note in design_notes(study.design):
        click.echo(note)


def _cost(study: Study, units: list[Unit]) -> str:
    from cartsfit.fitting.cost import COMMAND_SECONDS, cpu_seconds, usual_iterations
    from cartsfit.fitting.units import count_units

    sampler = study.spec.sampler
    iterations = usual_iterations(study)
    seconds = COMMAND_SECONDS + sum(cpu_seconds(study, unit, iterations) for unit in units)
    return (
        f"Cost: {count_units(len(units))} of {sampler.chains:,} chains × {'about ' * sampler.stop_early}"
        f"{iterations:,} iterations, roughly {_duration(seconds)} of CPU time"
    )


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"
