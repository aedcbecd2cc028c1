"""`cartsfit fit`."""

import re
from typing import TYPE_CHECKING

import click

from cartsfit.cli.common import say, spec_command
from cartsfit.cli.results import force_option, jobs_option, show_summary, show_verdicts, unconverged_option

if TYPE_CHECKING:
    from cartsfit.fitting.units import Shard
    from cartsfit.spec.schema import Spec


def _parse_shard(context: click.Context, option: click.Parameter, text: str | None) -> Shard | None:
    from cartsfit.fitting.units import Shard

    if text is None:
        return None
    match = re.fullmatch(r"([0-9]+)/([0-9]+)", text)
    if match is None or int(match[1]) >= int(match[2]):
        raise click.BadParameter(f"{text!r} should be I/N with I from 0 to N - 1, as in 0/4")
    return Shard(int(match[1]), int(match[2]))


@click.command()
@spec_command
@jobs_option
@click.option(
    "--shard",
    metavar="I/N",
    callback=_parse_shard,
    help="Fit only share I (from 0) of N, and leave the tables to `summarize`.",
)
@force_option
@unconverged_option
def command(spec: Spec, jobs: int | None, shard: Shard | None, force: bool, allow_unconverged: bool) -> None:
    """Fit what is not fitted yet, then summarise."""
    from cartsfit.api.fitting import fit_here
    from cartsfit.fitting.study import load_study

    store = fit_here(load_study(spec), jobs, shard, force, say)
    if shard is None:
        show_summary(store)
    show_verdicts(store, store.units if shard is None else shard.select(store.units), allow_unconverged)
