"""`cartsfit compare`."""

import os
from collections.abc import Sequence
from pathlib import Path

import click

from cartsfit.cli.analyses import draws_option, table_option, warn_if_unconverged
from cartsfit.cli.common import say, set_option, show_table
from cartsfit.cli.results import jobs_option

_SHOWN = ("model", "elpd_loo", "elpd_diff", "se_diff", "p_loo", "waic", "dic", "bpic")


@click.command()
@click.argument("configs", metavar="CONFIG...", nargs=-1, required=True, type=click.Path(path_type=Path))
@set_option
@draws_option(1000, "Posterior draws for PSIS-LOO and WAIC.")
@table_option("comparison.parquet in the first spec's results folder")
@jobs_option
def command(
    configs: tuple[Path, ...], overrides: tuple[str, ...], draws: int, output: Path | None, jobs: int | None
) -> None:
    """Compare fitted models on the same trials."""
    from cartsfit.analyses.comparison import compare
    from cartsfit.fitting.study import load_studies
    from cartsfit.spec.loading import load_spec
    from cartsfit.store.frames import write_table
    from cartsfit.store.results import open_results
    from cartsfit.trials.exporting import check_destination

    specs = {spec.path: spec for spec in (load_spec(config, overrides) for config in configs)}
    fits = [open_results(study) for study in load_studies(specs.values())]
    path = output or fits[0].folder / "comparison.parquet"
    check_destination(path, [file for fit in fits for file in fit.study.trials.files])
    table = compare(dict(zip(_names(list(specs)), fits, strict=True)), path.parent, draws, jobs)
    write_table(path, table, fits[0].digest)

    overall = sorted(table.slice(0, len(fits)).to_pylist(), key=lambda row: -row["elpd_loo"])
    show_table(_SHOWN, [[row[name] for name in _SHOWN] for row in overall])
    for row in overall:
        if row["pareto_k_high"]:
            say(
                f"{row['model']}: Pareto k is too high on {row['pareto_k_high']:,} of {row['trials']:,}"
                " trials, whose part of elpd_loo is unreliable"
            )
    for store in fits:
        warn_if_unconverged(store)
    say(f"The comparison is in {path}")


def _names(specs: Sequence[Path]) -> list[str]:
    """The files' stems or, where those repeat, as much of the paths as tells them apart."""
    if len({path.stem for path in specs}) == len(specs):
        return [path.stem for path in specs]
    return [str(path.relative_to(os.path.commonpath(specs))) for path in specs]
