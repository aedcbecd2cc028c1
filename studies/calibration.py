"""Simulation-based calibration of the default sampler, on each spec in specs/calibration_*.yaml.

Passes if every parameter's ranks stay inside their simultaneous band (1% over a spec's parameters) and
the 95% HPDs cover 92 to 98% of all true values. Unconverged replicates count like the others.
"""

import sys
import time
from pathlib import Path

import click

from cartsfit.cli.main import main as cartsfit

SPECS = sorted(Path(__file__).parent.glob("specs/calibration_*.yaml"))


@click.command()
@click.argument("specs", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--replicates", default=200, show_default=True)
@click.option("--output", default="results/calibration", show_default=True, type=click.Path(path_type=Path))
def study(specs: tuple[Path, ...], replicates: int, output: Path) -> None:
    passed = [calibrate(spec, replicates, output.resolve() / spec.stem) for spec in specs or SPECS]
    sys.exit(0 if all(passed) else 1)


def calibrate(spec: Path, replicates: int, folder: Path) -> bool:
    from cartsfit.store.frames import read_rows

    began = time.monotonic()
    options = ["--truth", "prior", "--replicates", str(replicates), "--set", f"output={folder}"]
    cartsfit(["recover", str(spec), *options], standalone_mode=False)
    summary, cases = (read_rows(folder / f"{name}.parquet") for name in ("recovery", "recovery_cases"))
    outside = [row["parameter"] for row in summary if not row["calibrated"]]
    coverage = sum(row["hpd_low"] <= row["truth"] <= row["hpd_high"] for row in cases) / len(cases)
    unconverged = {row["replicate"] for row in cases if not row["converged"]}
    passed = not outside and 0.92 <= coverage <= 0.98
    click.echo(
        f"{spec.stem}: {'passed' if passed else 'FAILED'}. {replicates} replicates ({len(unconverged)}"
        f" unconverged) in {time.monotonic() - began:.0f} s; coverage {coverage:.1%};"
        f" outside the band: {', '.join(outside) or 'none'} of {len(summary)} parameters\n"
    )
    return passed


if __name__ == "__main__":
    study()
