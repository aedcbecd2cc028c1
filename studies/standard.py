"""The standard models against the field's own tools on their own data, and what they recover.

Usage: python studies/standard.py FOLDER [PART...]. docs/standard-models.md lists the parts and the files.
"""

import re
import sys
import tempfile
from pathlib import Path

import pandas as pd
import yaml

import cartsfit
from cartsfit.api.simulation import write_recovery
from cartsfit.spec.loading import load_spec

SPECS = Path(__file__).parent / "specs"
FORSTMANN = ("diffusion", "racing_diffusion")
LOGIT_PER_PROBIT = 1.6
REPLICATES = {"lba": 2, "diffusion": 1}  # the full diffusion takes minutes


def spec_of(name, folder, scratch):
    spec = yaml.safe_load((SPECS / f"real_{name}.yaml").read_text())
    spec["data"]["path"] = folder / spec["data"]["path"]
    return spec | {"output": Path(tempfile.mkdtemp(dir=scratch))}


def fit(name, spec):
    result = cartsfit.fit(spec)
    units = result.manifest["units"]
    converged, iterations = (
        sum(unit["converged"] for unit in units),
        max(unit["iterations"] for unit in units),
    )
    print(f"{name}: {converged} of {len(units)} units converged, by {iterations} iterations")
    return result


def level(term):
    """The reference names a term by its level alone."""
    return re.sub(r".*\[T\.(\w+)\]", r"\1", term)


def forstmann(folder, scratch):
    """Under the priors of the Stan and EMC2 fits, are the posterior means theirs?"""
    references, passed = pd.read_csv(folder / "forstmann_posteriors.csv"), True
    for model in FORSTMANN:
        result = fit(model, spec_of(f"forstmann_{model}", folder, scratch))
        ours = {(row.role, row.parameter, level(row.term)): row.mean for row in result.effects.itertuples()}
        for row in result.correlations.itertuples():
            pair = (row.parameter_a, level(row.term_a)), (row.parameter_b, level(row.term_b))
            ours[frozenset(pair)] = row.mean
        misses = {"mean": [], "sd": [], "correlation": []}
        for row in references.query("model == @model and role != 'person'").itertuples():
            if row.role == "correlation":
                pair = (row.parameter, row.term), (row.parameter_b, row.term_b)
                misses[row.role].append(abs(ours[frozenset(pair)] - row.mean))
            else:
                own = ours[row.role, row.parameter, row.term] / (
                    LOGIT_PER_PROBIT if row.parameter == "w" else 1
                )
                misses[row.role].append(abs(own - row.mean) / row.sd)
        for role, own in misses.items():
            limit, unit = (0.1, "") if role == "correlation" else (0.25, " posterior SD")
            print(f"  {len(own)} {role}s within {max(own):.3f}{unit}")
            passed &= max(own) < limit
        passed &= result.converged
    return passed


def defaults(folder, scratch):
    """With nothing but formulas in the spec, do the real data sets converge without a prior conflict?"""
    specs = {
        name: spec_of(name, folder, scratch) for name in ("rr98", *(f"forstmann_{m}" for m in FORSTMANN))
    }
    specs["forstmann_lba"] = spec_of("forstmann_racing_diffusion", folder, scratch) | {"model": "lba"}
    passed = True
    for name, spec in specs.items():
        formulas = {
            key: {"formula": own["formula"]} for key, own in spec["parameters"].items() if "formula" in own
        }
        spec.pop("correlations", None)
        result = fit(name, spec | {"parameters": formulas, "options": {}})
        conflicts = result.summary.query("prior_conflict == True")["parameter"].unique()
        print(f"  prior conflicts: {', '.join(conflicts) or 'none'}")
        passed &= result.converged and not len(conflicts)
    return passed


def rtdists(folder, scratch):
    """Fitted alone and with no guesses, do people's intervals hold the maximum-likelihood estimates?"""
    result = fit(
        "rr98", spec_of("rr98", folder, scratch) | {"pooling": "none", "options": {"contaminant": 0}}
    )
    names = {"id": "participant", "instruction": "condition", "z": "w"}
    names |= {f"v_{n}": f"v:bin[v_{n}]" for n in range(1, 6)}
    estimates = pd.read_csv(folder / "rr98_fits.csv").drop(columns=["n", "nll"]).rename(columns=names)
    estimates = estimates.melt(["participant", "condition"], var_name="parameter")
    rows = estimates.merge(result.summary, on=["participant", "condition", "parameter"])
    covered = rows["value"].between(rows["hpd_low"], rows["hpd_high"]).sum()
    furthest = ((rows["value"] - rows["median"]).abs() / rows["sd"]).max()
    print(f"  95% HPDs hold {covered} of {len(estimates)} estimates; the furthest is {furthest:.2f} SD away")
    return result.converged and covered == len(estimates)


def recovery(model, scratch):
    spec = load_spec(SPECS / f"recovery_{model}.yaml", [f"output={scratch / model}"])
    summary, _ = write_recovery(spec, REPLICATES[model], False, None, print)
    print(summary.drop(columns="calibrated").round(3).to_string(index=False))
    coverage = {
        name: (own["coverage"] * own["cases"]).sum() / own["cases"].sum()
        for name, own in summary.groupby("level")
    }
    print(
        f"{model}: 95% HPDs hold",
        ", ".join(f"{share:.1%} of {name}s' values" for name, share in coverage.items()),
    )
    return summary["converged"].all() and coverage["participant"] >= 0.9 and coverage["group"] >= 0.85


def lba(folder, scratch):
    return recovery("lba", scratch)


def diffusion(folder, scratch):
    return recovery("diffusion", scratch)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    parts = {part.__name__: part for part in (forstmann, defaults, rtdists, lba, diffusion)}
    with tempfile.TemporaryDirectory() as scratch:
        passed = [parts[name](Path(sys.argv[1]).absolute(), Path(scratch)) for name in sys.argv[2:] or parts]
    sys.exit(not all(passed))
