"""Check that the default priors do not decide the answer, and what formulas add on real players.

Usage: python studies/default_priors.py FOLDER [PART...], where FOLDER holds sleepstudy.csv (from R's
lme4) and ebb_and_flow.parquet. docs/formulas.md describes the parts.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import pandas as pd
import yaml

import cartsfit

ROOT = Path(__file__).parents[1]
LME4_SLOPE, LME4_ERROR = 10.467, 1.546  # ms a day


class Studies:
    def __init__(self, folder: Path, scratch: Path, jobs: int | None) -> None:
        self.folder, self.scratch, self.jobs = folder, scratch, jobs

    def fit(self, name: str, spec: dict, data: pd.DataFrame | Path) -> cartsfit.Fit:
        return cartsfit.fit(spec | {"output": str(self.scratch / name)}, data, jobs=self.jobs)

    def sleep(self) -> bool:
        """lme4's slope within 0.3 of its standard error, and its interval's width within 25%."""
        data = pd.read_csv(self.folder / "sleepstudy.csv").rename(columns={"Subject": "participant"})
        spec, passed = {"model": "regression", "options": {"formula": "Reaction ~ Days"}}, True
        for unit, ms in (("ms", 1), ("s", 1000)):
            fit = self.fit(unit, spec, data.assign(Reaction=data["Reaction"] / ms))
            row = fit.effects.query("term == 'Days' and role == 'average'").iloc[0]
            median, low, high = row[["median", "hpd_low", "hpd_high"]]
            off, width = (ms * median - LME4_SLOPE) / LME4_ERROR, ms * (high - low) / (3.92 * LME4_ERROR)
            print(f"{median:.4g} [{low:.3g}, {high:.3g}] {unit}: {off:+.2f} SE off, {width:.2f} as wide")
            passed &= fit.converged and abs(off) < 0.3 and abs(width - 1) < 0.25
        return passed

    def samples(self) -> bool:
        """No prior conflict is flagged on the project's samples."""
        passed = True
        for name in ("car", "switching"):
            spec = yaml.safe_load((ROOT / "data_samples" / f"{name}.yaml").read_text())
            fit = self.fit(name, spec, ROOT / "data_samples" / f"{name}.csv")
            flagged = list(fit.summary.query("prior_conflict")["parameter"])
            print(f"{name}: prior conflict in {flagged or 'none'} of {len(fit.summary)} rows")
            passed &= fit.converged and not flagged
        return passed

    def records(self) -> bool:
        """20 players with 60 games, with their first 10, and those beside a person with one trial."""
        trials = cartsfit.simulate({"model": "task_switching", "simulate": {"groups": {"all": 20}}})
        short = trials[trials["game"] <= 10]
        groups = {
            "long": trials,
            "short": short,
            "joined": pd.concat([short, short[:1].assign(participant="new")]),
        }
        data = pd.concat(
            own.assign(group=name, participant=name + own["participant"]) for name, own in groups.items()
        )
        fit = self.fit("records", {"model": "task_switching", "sampler": {"stop_early": True}}, data)
        rows = fit.contrasts.query("group_a == 'long' and group_b == 'short'")
        differ = list(rows.query("diff_hpd_low > 0 or diff_hpd_high < 0")["parameter"])
        print(f"60 games against 10: {differ or 'none'} of {len(rows)} contrasts exclude 0")
        means = fit.summary.query("level == 'group' and sd > 0").set_index(["group", "parameter"])
        before, after = (
            means.loc[group].filter(regex="_(mu|mean)$", axis=0) for group in ("short", "joined")
        )
        moved = ((after["median"] - before["median"]) / before["sd"]).abs()
        print(f"one trial moves {len(moved)} means by at most {moved.max():.2f} SD ({moved.idxmax()})")
        return fit.converged and not differ and moved.max() < 0.2

    def switch(self) -> bool:
        """configs/switching/switch.yaml against no formulas, on each player's first 100 games."""
        data = pd.read_parquet(self.folder / "ebb_and_flow.parquet")
        data = data[data.groupby("participant")["game"].rank("dense") <= 100]
        spec = yaml.safe_load((ROOT / "configs" / "switching" / "switch.yaml").read_text())
        spec["data"]["score_where"] = "trial > 1"
        fits = {"plain": self.fit("plain", spec | {"parameters": {}}, data)}
        fits["switch"], misses = self.fit("switch", spec, data), {}
        for name, fit in fits.items():
            cells = fit.predict(["switch", "congruent"], jobs=self.jobs).query("statistic == 'accuracy'")
            misses[name] = 100 * (cells["observed"] - cells["predicted"]).abs().max()
            print(f"{name}: the worst cell's accuracy is missed by {misses[name]:.1f} points")
        slopes = fits["switch"].summary.query("level == 'participant' and parameter.str.contains(':')")
        print(slopes[["participant", "parameter", "median", "hpd_low", "hpd_high"]].to_string(index=False))
        table = cartsfit.compare(**fits, jobs=self.jobs)
        plain = table.query("level == 'overall' and model == 'plain'").iloc[0]
        print(f"the formulas gain {-plain['elpd_diff']:.0f} in elpd (SE {plain['se_diff']:.0f})")
        better = plain["elpd_diff"] < -450 and misses["switch"] < misses["plain"] / 2
        return better and all(fit.converged for fit in fits.values())


PARTS = ("sleep", "samples", "records", "switch")


@click.command(help=__doc__)
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--jobs", type=int)
def study(folder: Path, parts: tuple[str, ...], jobs: int | None) -> None:
    with TemporaryDirectory() as scratch:
        studies = Studies(folder, Path(scratch), jobs)
        failed = [part for part in parts or PARTS if not getattr(studies, part)()]
    sys.exit(f"FAILED: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    study()
