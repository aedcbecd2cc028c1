"""Simulation-based calibration of the default sampler, on each spec in specs/calibration_*.yaml.

Passes if every parameter's ranks stay inside their simultaneous band (1% over a spec's parameters) and
the 95% HPDs cover 92 to 98% of all true values. Unconverged replicates count like the others.
"""

import sys
from pathlib import Path

import click

from cartsfit.analyses.recovery import design_of, not_generative, recover, recovery_summary
from cartsfit.spec.loading import load_spec

SPECS = sorted(Path(__file__).parent.glob("specs/calibration_*.yaml"))


@click.command()
@click.argument("specs", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--replicates", default=200, show_default=True)
@click.option("--jobs", type=int)
def study(specs: tuple[Path, ...], replicates: int, jobs: int | None) -> None:
    passed = [calibrate(spec, replicates, jobs) for spec in specs or SPECS]
    sys.exit(not all(passed))


def calibrate(spec: Path, replicates: int, jobs: int | None) -> bool:
    plan = design_of(load_spec(spec))
    if reasons := not_generative(plan):
        raise click.ClickException(f"{spec} is no generative model: {'; '.join(reasons)}")
    cases, _ = recover(plan, replicates, True, jobs)
    summary = recovery_summary(cases, from_prior=True)
    outside = list(summary.loc[~summary["calibrated"], "parameter"])
    coverage = cases["truth"].between(cases["hpd_low"], cases["hpd_high"]).mean()
    unconverged = cases.loc[~cases["converged"], "replicate"].nunique()
    passed = not outside and 0.92 <= coverage <= 0.98
    click.echo(
        f"{spec.stem}: {'passed' if passed else 'FAILED'}. {replicates} replicates ({unconverged}"
        f" unconverged); coverage {coverage:.1%};"
        f" outside the band: {', '.join(outside) or 'none'} of {len(summary)} parameters"
    )
    return passed


if __name__ == "__main__":
    study()
