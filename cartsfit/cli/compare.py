"""`cartsfit compare`."""

from pathlib import Path

import click

from cartsfit.api import COMPARISON_DRAWS
from cartsfit.cli.analyses import draws_option, table_option, warn_if_unconverged
from cartsfit.cli.common import say, set_option, show_table
from cartsfit.cli.results import jobs_option

_SHOWN = ("model", "elpd_loo", "elpd_diff", "se_diff", "p_loo", "waic", "dic", "bpic")


@click.command()
@click.argument("configs", metavar="CONFIG...", nargs=-1, required=True, type=click.Path(path_type=Path))
@set_option
@draws_option(COMPARISON_DRAWS, "Posterior draws for PSIS-LOO and WAIC.")
@table_option("comparison.parquet in the first spec's results folder")
@jobs_option
def command(
    configs: tuple[Path, ...], overrides: tuple[str, ...], draws: int, output: Path | None, jobs: int | None
) -> None:
    """Compare fitted models on the same trials."""
    from cartsfit.api.analyses import short_names, write_comparison
    from cartsfit.spec.loading import load_spec
    from cartsfit.store.opening import open_results

    specs = {spec.path: spec for spec in (load_spec(config, overrides) for config in configs)}
    stores = [open_results(spec) for spec in specs.values()]
    named = dict(zip(short_names(list(specs)), stores, strict=True))
    path, table = write_comparison(named, draws, output, jobs, say)
    overall = table[: len(stores)].sort_values("elpd_loo", ascending=False)
    show_table(_SHOWN, overall[list(_SHOWN)].itertuples(index=False))
    for store in stores:
        warn_if_unconverged(store)
    say(f"The comparison is in {path}")
