"""A model's own tables: what `Presentation.tables` may ask of the posterior."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cartsfit.analyses.groups import (
    average_people,
    comparable,
    converged_by_subgroup,
    counted_by_subgroup,
    pair_columns,
    rng_for,
)
from cartsfit.analyses.thinning import for_everyone, thinned_draws
from cartsfit.errors import InputError
from cartsfit.models.presentation import Subgroup
from cartsfit.models.sources import explaining_mistakes
from cartsfit.posterior.averages import distributions, share_ahead
from cartsfit.posterior.summaries import describe, spread_evenly

if TYPE_CHECKING:
    from cartsfit.models.presentation import Members, Quantities, Values
    from cartsfit.store.results import Store
    from cartsfit.trials import Person

_DRAWS, _AHEAD_DRAWS = 500, 200


def model_tables(store: Store, jobs: int | None, taken: Iterable[str]) -> dict[str, pd.DataFrame]:
    with explaining_mistakes(store.study.spec.model):
        tables = {
            name: pd.DataFrame(own) for name, own in store.study.model.tables(Fitted(store, jobs)).items()
        }
    check_names(store.study.spec.model, "table", tables, taken)
    return tables


def check_names(model: str, kind: str, names: Iterable[str], taken: Iterable[str]) -> None:
    """They become files' names."""
    seen = set(taken)
    for name in names:
        if not re.fullmatch("[A-Za-z][A-Za-z0-9_]*", name):
            raise InputError(
                f"{model}: {name!r} cannot name a {kind}: use a letter, then letters, digits and _"
            )
        if name.lower() in seen:
            raise InputError(f"{model}: there is a {kind} called {name!r} already")
        seen.add(name.lower())


def _grid(**axes: Iterable[Any]) -> pd.DataFrame:
    return pd.MultiIndex.from_product(list(axes.values()), names=list(axes)).to_frame(index=False)


class Fitted:
    """See `cartsfit.models.presentation.Fitted`."""

    def __init__(self, store: Store, jobs: int | None) -> None:
        self._store, self._jobs = store, jobs
        self._draws: dict[Person, Values] = {}
        self.members: Members = counted_by_subgroup(store.study)

    def draws(self, person: Person) -> Values:
        if person not in self._draws:
            self._draws[person] = thinned_draws(self._store, person, _DRAWS, self._store.study.names)
        return self._draws[person]

    def averages(
        self, name: str, quantities: Quantities, *, logs: Sequence[str] = (), **axes: Iterable[Any]
    ) -> dict[str, pd.DataFrame]:
        people, axes = self._store.study.people, {axis: list(points) for axis, points in axes.items()}
        keys = _grid(quantity=list(quantities(people[0], self.draws(people[0]))), **axes)
        shape = (*(len(list(points)) for points in axes.values()), _DRAWS)
        as_logs = keys["quantity"].isin(logs).to_numpy()
        own_rows = defaultdict(list)

        def compute(person: Person) -> tuple[np.ndarray, dict[str, np.ndarray]]:
            found = quantities(person, self.draws(person))
            for quantity, own in found.items():
                if np.shape(own) != shape:
                    raise ValueError(f"{name}'s {quantity!r} has shape {np.shape(own)}, not {shape}")
            values = np.array(list(found.values()), float).reshape(len(keys), _DRAWS)
            described = describe(values)
            values[as_logs] = np.log(values[as_logs])
            return values, described

        def everyones() -> Iterator[tuple[Person, np.ndarray]]:
            for person, (values, described) in for_everyone(compute, people, self._jobs):
                for statistic, column in described.items():
                    own_rows[statistic].append(column)
                yield person, values

        groups = average_people(self._store, keys, _DRAWS, everyones())
        tables = replace(groups, natural=partial(_exp_of_some, as_logs)).tables(name)
        who = pd.DataFrame([{**Subgroup.of(one).columns(), "participant": one.participant} for one in people])
        own = who.merge(keys, "cross").assign(
            **{statistic: np.concatenate(columns) for statistic, columns in own_rows.items()},
            converged=np.repeat(list(map(self._store.converged, people)), len(keys)),
        )
        return {**tables, f"{name}_participants": own.dropna(subset="median")}

    def shares_ahead(self, quantities: Quantities, axis: str, points: Mapping[Subgroup, Any]) -> pd.DataFrame:
        pairs = [(a, b) for a, b in comparable(list(self.members)) if a.group != b.group]
        if not pairs:
            return pd.DataFrame()

        def compute(person: Person) -> Mapping[str, np.ndarray]:
            fewer = {name: spread_evenly(draws, _AHEAD_DRAWS) for name, draws in self.draws(person).items()}
            return {name: values.astype(np.float32) for name, values in quantities(person, fewer).items()}

        standings = dict(for_everyone(compute, self._store.study.people, self._jobs))
        converged, tables = converged_by_subgroup(self._store), []
        for quantity in next(iter(standings.values())):
            values = [
                np.array([standings[one][quantity] for one in people]) for people in self.members.values()
            ]
            spreads = dict(zip(self.members, distributions(values), strict=True))
            for a, b in pairs:
                rng = rng_for(self._store.study.spec.sampler.seed, "ahead", a, b)
                share, estimate = share_ahead(spreads[a], spreads[b], rng)
                interval = {name: own for name, own in estimate.describe().items() if name.startswith("hpd")}
                grid = _grid(**{f"{axis}_a": points[a], f"{axis}_b": points[b]})
                columns = {"quantity": quantity, **pair_columns(a, b), **grid, "share": share, **interval}
                tables.append(pd.DataFrame({**columns, "converged": converged[a] and converged[b]}))
        return pd.concat(tables)


def _exp_of_some(rows: np.ndarray, subgroup: Subgroup, draws: np.ndarray) -> np.ndarray:
    return np.exp(draws.clip(max=300), out=draws.copy(), where=rows[:, None])
