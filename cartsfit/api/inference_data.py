"""A fit's draws as the groups of ArviZ's schema."""

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cartsfit.analyses.comparison import outcome_columns
from cartsfit.analyses.thinning import in_chunks
from cartsfit.errors import InputError, RunError
from cartsfit.files import atomic
from cartsfit.posterior.summaries import spread_evenly
from cartsfit.store.draws import Draws, read_draws, superchains_in
from cartsfit.store.folder import Folder
from cartsfit.store.opening import open_results
from cartsfit.store.results import Store

if TYPE_CHECKING:
    from cartsfit.api.reopening import Manifest
    from cartsfit.spec.schema import Spec

MAX_POINTWISE_VALUES = 250_000_000  # 2 GB, of which `az.loo` makes a few copies
Place = tuple[str, str | None]  # a participant or a group, in a condition


def require_extra(*packages: str) -> None:
    if missing := [name for name in packages if find_spec(name) is None]:
        raise RunError(f"this needs {missing[0]}, which is optional: pip install 'cartsfit[arviz]'")


def write_netcdf(spec: Spec, path: Path, pointwise: bool, thin: int) -> Store:
    if path.suffix.lower() != ".nc":
        raise InputError(f"{path}: the name should end in .nc")
    require_extra("xarray", "h5netcdf", "h5py")
    store = open_results(spec)
    tree = draws_tree(store.folder, store.manifest(), store, pointwise, thin)
    with atomic(path) as temporary:
        tree.to_netcdf(temporary, engine="h5netcdf")
    return store


def draws_tree(folder: Path, manifest: Manifest, store: Store | None, pointwise: bool, thin: int) -> Any:
    """An xarray DataTree. With `store` it has the observed data, and can have the `pointwise` likelihood."""
    import xarray as xr

    files, units = Folder(folder), manifest["units"]
    unit_of = {(name, unit["condition"]): unit for unit in units for name in unit["participants"]}
    person_files = {place: files.person_file(*place) for place in unit_of}
    firsts = (person_files[unit["participants"][0], unit["condition"]] for unit in units)
    shapes = [read_draws(path, ["log_likelihood"])["log_likelihood"].shape for path in firsts]
    # Units ran for different lengths. Padding the shorter ones would put NaN into every statistic.
    chains, length = shapes[0][0], max(1, min(draws for _, draws in shapes) // thin)
    if store is not None and pointwise:
        _check_size(store, chains * length)

    def read(path: Path) -> Draws:
        return {name: spread_evenly(draws, length) for name, draws in read_draws(path).items()}

    conditions = sorted({unit["condition"] for unit in units} - {None})
    people = {place: read(path) for place, path in person_files.items()}
    group_files = {place: files.group_file(*place) for place in {(u["group"], u["condition"]) for u in units}}
    pooled = files.read_table("summary.parquet", level="group")["parameter"].str.endswith("_mu").any()
    pooled |= any(path.exists() for path in group_files.values())
    groups = {place: read(path) for place, path in group_files.items()} if pooled else {}
    facts = {
        place: {"group": np.array(unit["group"]), "converged": np.array(int(unit["converged"]))}
        for place, unit in unit_of.items()
    }

    posterior = _gathered(people, "participant", conditions)
    if (superchains := superchains_in(next(iter(person_files.values())))) is not None:
        posterior = posterior.assign_coords(superchain=("chain", superchains))
    fixed = {name: own["fixed"] for name, own in manifest["spec"]["parameters"].items() if "fixed" in own}
    fixed = {name: value for name, value in fixed.items() if name in posterior}
    nodes = {
        "posterior": posterior.drop_vars(["log_likelihood", *fixed]).merge(
            _gathered(groups, "group", conditions)
        ),
        # ArviZ would take a `log_likelihood` here for the pointwise one.
        "sample_stats": posterior[["log_likelihood"]].rename(log_likelihood="total_log_likelihood"),
        "constant_data": _gathered(facts, "participant", conditions).assign(fixed),
    }
    if store is not None:
        nodes["observed_data"] = observed = _observed(store)
        if pointwise:
            values = _pointwise(store, people).reshape(chains, length, -1)
            nodes["log_likelihood"] = xr.Dataset(
                {"outcome": (("chain", "draw", "observation"), values)},
                {"chain": posterior["chain"], "draw": posterior["draw"], **observed.coords},
            )
    attributes = {
        "inference_library": "cartsfit",
        "inference_library_version": manifest["packages"].get("cartsfit", ""),
        "model": manifest["spec"]["model"],
        "converged": int(manifest["converged"]),  # NetCDF has no booleans
    }
    return xr.DataTree.from_dict(
        {name: _without_slashes(node).assign_attrs(attributes) for name, node in nodes.items()}
    )


def _gathered(arrays: Mapping[Place, Mapping[str, Any]], owner: str, conditions: Sequence[str]) -> Any:
    """Each name's values with `owner` and condition as their last dimensions; empty where there are none."""
    import xarray as xr

    owners = {label: index for index, label in enumerate(sorted({label for label, _ in arrays}))}
    whole: dict[str, Any] = {}
    for (label, condition), own in arrays.items():
        for name, values in own.items():
            if name not in whole:
                shape = (*values.shape, len(owners), len(conditions) or 1)
                is_text = values.dtype.kind == "U"
                whole[name] = np.full(shape, "", object) if is_text else np.full(shape, np.nan)
            whole[name][..., owners[label], conditions.index(condition) if condition else 0] = values
    dimensions = ("chain", "draw", owner, "condition")
    dataset = xr.Dataset({name: (dimensions[-values.ndim :], values) for name, values in whole.items()})
    labels = {owner: list(owners), "condition": conditions or [""]}
    for dimension, size in dict(dataset.sizes).items():
        dataset[dimension] = labels.get(str(dimension), np.arange(size))
    return dataset if conditions or not arrays else dataset.squeeze("condition", drop=True)


def _without_slashes(dataset: Any) -> Any:
    """A slash, as in the term I(age / 10), would start a subgroup."""
    return dataset.rename({name: name.replace("/", "\N{DIVISION SLASH}") for name in dataset if "/" in name})


def _observed(store: Store) -> Any:
    """The outcomes of the scored trials, person by person in trial order."""
    import xarray as xr

    study = store.study
    scored = {person: study.scored(person) for person in study.people}
    counts = [kept.sum() for kept in scored.values()]
    variables = {}
    for name in outcome_columns(study):
        values = np.concatenate([person.columns[name][kept] for person, kept in scored.items()])
        if name in study.people[0].levels:
            values = np.array([*study.people[0].levels[name], ""], object)[values]
        variables[name] = ("observation", values)
    labels = {
        name: np.repeat(np.array([getattr(person, name) for person in scored], object), counts)
        for name in ("participant", "group", "condition")
        if getattr(study.people[0], name) is not None
    }
    labels["row"] = np.concatenate([person.rows[kept] for person, kept in scored.items()])
    coordinates = {name: ("observation", values) for name, values in labels.items()}
    return xr.Dataset(variables, {"observation": np.arange(sum(counts)), **coordinates})


def _check_size(store: Store, draws: int) -> None:
    trials = sum(int(store.study.scored(person).sum()) for person in store.study.people)
    if draws * trials > MAX_POINTWISE_VALUES:
        raise InputError(
            f"the log likelihood of {trials:,} trials on {draws:,} draws is over the limit of"
            f" {MAX_POINTWISE_VALUES:,} values: raise `thin`, or use `compare`, which has no such limit"
        )


def _pointwise(store: Store, people: Mapping[Place, Draws]) -> np.ndarray:
    """[chain × draw, scored trial]."""
    study, parts = store.study, []
    for person in study.people:
        draws, scored = people[person.participant, person.condition], study.scored(person)
        values = np.column_stack([draws[name].ravel() for name in study.names])
        traces = (study.trace(person, chunk) for chunk in in_chunks(person, values))
        parts.append(np.concatenate([trace["log_likelihood"][:, scored] for trace in traces]))
    return np.concatenate(parts, axis=1)
