"""`cartsfit check`."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from cartsfit.cli.common import say_notes, show_table, spec_command

if TYPE_CHECKING:
    from cartsfit.fitting.study import Study
    from cartsfit.fitting.units import Unit
    from cartsfit.spec.schema import Spec


@click.command()
@spec_command
def command(spec: Spec) -> None:
    """Validate the spec and the data, and show what a fit would do."""
    from cartsfit.analyses.overview import overview_of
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
    show_table(overview.header, overview.rows)
    excluded = study.trials.excluded
    listed = "; ".join(f"{name} {', '.join(values)}" for name, values in spec.data.exclude.items())
    lost = f"{excluded['trials']:,} trials, {excluded['participants']:,} whole participant(s) ({listed})"
    click.echo(f"\nExcluded: {lost if listed else 'nothing'}")
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in overview.unscored.items() if count)
    click.echo(f"Not scored: {reasons or 'nothing'}\n")
    show_table(["parameter", "prior"], [(name, study.prior_text(name)) for name in study.names])
    click.echo(f"\n{_cost(study, units)}")
    say_notes(overview.notes)


def _cost(study: Study, units: list[Unit]) -> str:
    from cartsfit.fitting.cost import cpu_seconds
    from cartsfit.fitting.units import count_units

    sampler = study.spec.sampler
    seconds = sum(cpu_seconds(study, unit) for unit in units)
    return (
        f"Cost: {count_units(len(units))} of {sampler.chains:,} chains × {sampler.iterations:,} iterations,"
        f" roughly {_duration(seconds)} of CPU time"
    )


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 6000 else f"{seconds / 3600:,.1f} h"
