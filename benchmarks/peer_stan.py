"""`cartsfit fit` against Stan, on the data of Forstmann et al. (2008).

Stan is centred, and is handed a start and a dense metric from cartsfit's draws, and tunes only its step.
CMDSTAN names CmdStan's folder, and DATA the folder of real data that docs/validation.md describes.
"""

import json
import os
import shutil
import subprocess
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measuring import SEEDS, Run, agreeing, folder_named, least_ess, scratch, side_by_side, timed
from benchmarks.measuring import cartsfit as run_cartsfit
from cartsfit.lanes import padded
from cartsfit.lanes.compiling import cache_folder
from cartsfit.sampler.population import PopulationModel
from cartsfit.spec.loading import load_spec
from cartsfit.store.opening import open_results

SPECS = Path(__file__).parents[1] / "studies" / "specs"
WARM_UP, DRAWS = 50, 1000


def stan() -> str:
    rows = []
    for model, name in (("diffusion", "Diffusion"), ("racing_diffusion", "Racing diffusion")):
        spec, data = SPECS / f"real_forstmann_{model}.yaml", folder_named("DATA") / "forstmann.csv"
        _ours(spec, data, "sampler={iterations: 60, burn_in: 30, max_iterations: 60, thin: 5}")  # to compile
        pairs = []
        for seed in SEEDS:
            seconds, study, ours = _ours(spec, data, f"sampler={{seed: {seed}, thin: 5}}")
            cost, theirs = _theirs(_data(study, data, model != "diffusion"), ours, seed)
            pairs.append((Run(seconds, least_ess(ours)), Run(cost, least_ess(agreeing(theirs, ours)))))
        rows.append((name, pairs))
    return side_by_side("Model", ("cartsfit", "Stan"), rows)


def _ours(spec: Path, data: Path, sampler: str) -> tuple:
    """CPU seconds, the study, and draws[parameter, chain, draw] of the Stan program's parameters."""
    settings = [f"data.path='{data}'", sampler, f"output={scratch()}"]
    options = (f"--set={each}" for each in settings)
    seconds = run_cartsfit("fit", spec, "--jobs", 1, *options, must_converge="seed" in sampler).cpu
    store = open_results(load_spec(spec, settings))
    study, columns = store.study, store.group_draws(store.study.people[0].group, None)
    shape, model = next(iter(columns.values())).shape, PopulationModel(study.population_prior())
    count = shape[0] * shape[1]
    flat = {name: np.resize(values, padded(count)) for name, values in columns.items()}
    effects, sds, correlations = study.unit_design.population.unname(flat)
    roots = np.linalg.cholesky(model.prior.correlation_matrices(correlations)).transpose(1, 2, 0)
    group = model.unconstrained(model.at(effects, np.ascontiguousarray(roots * sds[:, None])))[:, :count]
    people = [study.pooled_coordinates(person, store.person_draws(person)) for person in study.people]
    return seconds, study, np.concatenate([group, *people]).reshape(-1, *shape)


def _data(study, path: Path, is_race: bool) -> dict:
    trials, prior = pd.read_csv(path), study.population_prior()
    right, numbers = trials["stimulus"] == "right", {one.participant: i for i, one in enumerate(study.people)}
    coded = {
        "person": trials["participant"].map(numbers),
        "emphasis": trials["emphasis"].map({"speed": 1, "accuracy": 2, "neutral": 3}),
        "right": (right & (not is_race)).astype(int),
        "outcome": (trials["response"] == (trials["stimulus"] if is_race else "right")).astype(int),
        "rt": trials["rt"],
    }
    records = pd.DataFrame(coded).value_counts().sort_index().reset_index(name="repeats")
    return {
        **records.to_dict("list"),
        "is_race": int(is_race),
        "people": len(numbers),
        "size": prior.pooled,
        "records": len(records),
        "starts": (1 + np.searchsorted(records["person"], range(len(numbers) + 1))).tolist(),
        "mean_sds": (np.diag(prior.precision) ** -0.5).tolist(),
        "scales": [spread.prior.arguments[1] for spread in prior.spreads],
    }


def _theirs(data: dict, ours: np.ndarray, seed: int) -> tuple[float, np.ndarray]:
    folder, size, people = scratch(), data["size"], data["people"]
    means, log_sds, angles, own = np.split(ours[:, 0, -1], [size, 2 * size, len(ours) - people * size])
    start = {"means": means, "log_sds": log_sds, "angles": angles, "coefficients": own.reshape(people, size)}
    files = {"data": data, "start": start, "metric": {"inv_metric": np.cov(ours.reshape(len(ours), -1))}}
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content, default=np.ndarray.tolist))
    arguments = (
        f"sample num_warmup={WARM_UP} num_samples={DRAWS} adapt init_buffer=0 window=0 term_buffer={WARM_UP}"
        f" algorithm=hmc metric=dense_e metric_file={folder}/metric.json stepsize=0.3"
        f" data file={folder}/data.json init={folder}/start.json"
        f" random seed={seed} output file={folder}/draws.csv"
    )
    seconds = timed([_program(), *arguments.split()]).cpu
    draws = pd.read_csv(folder / "draws.csv", comment="#")
    names = [name for name in draws if name.startswith(("means", "log_sds", "angles"))]
    names += [f"coefficients.{person + 1}.{k + 1}" for person in range(people) for k in range(size)]
    return seconds, draws[names].to_numpy().T[:, None]


@cache
def _program() -> Path:
    """Compiled in the cache, where `make` finds it again."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    source = Path(shutil.copy2(Path(__file__).with_name("forstmann.stan"), cache_folder()))
    options = "STAN_CPP_OPTIMS=true", "STAN_NO_RANGE_CHECKS=true"
    # conda-forge's flags aim at the oldest processors, and cartsfit compiles for this one.
    native = os.environ | {"CXXFLAGS": f"{os.environ.get('CXXFLAGS', '')} -march=native -mtune=native"}
    command = ["make", "-s", "-C", folder_named("CMDSTAN"), *options, source.with_suffix("")]
    subprocess.run(command, env=native, check=True)
    return source.with_suffix("")
