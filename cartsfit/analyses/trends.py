"""A parameter along one of its formula's variables, in the population and in each person."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from cartsfit.design.choices import variables_in
from cartsfit.design.formula import evaluate
from cartsfit.design.products import Predictors
from cartsfit.design.table import Table
from cartsfit.models.presentation import Subgroup
from cartsfit.posterior.summaries import describe, spread_evenly
from cartsfit.spec.links import IDENTITY

if TYPE_CHECKING:
    from cartsfit.design.submodel import Submodel
    from cartsfit.spec.priors import Floats
    from cartsfit.store.results import Store
    from cartsfit.trials import Person

_DRAWS, _MOST_POINTS, _MOST_OWN_POINTS, _MOST_LINES = 2000, 40, 10, 4


class Trend(NamedTuple):
    """Both tables have `x` and `line`, which are labels or numbers. Values are on the natural scale."""

    parameter: str
    subgroup: Subgroup
    along: str
    lines: str | None  # a variable of few values that interacts with it
    has_levels: bool  # as opposed to being a number
    population: pd.DataFrame  # a typical person, with the statistics of `describe`; empty if not pooled
    people: pd.DataFrame  # `person`, and the `value` at their posterior medians


def trends(store: Store, subgroups: Sequence[Subgroup], medians: pd.DataFrame) -> Iterator[Trend]:
    """`medians` are the summary's rows of people. Other predictors are at their averages."""
    study = store.study
    names = variables_in(study.design.formulas)
    if not names or study.model.format_1:
        return
    rows = [study.model.formula_rows(person, names) for person in study.people]
    table = Table.of(rows, names, study.model.describe)
    scored = np.concatenate(
        [
            study.scored(one).repeat(len(own.rows) // len(one.rows))
            for one, own in zip(study.people, rows, strict=True)
        ]
    )
    for formula in dict.fromkeys(study.design.formulas.values()):
        predictors = evaluate(formula, table, scored)
        for subgroup in subgroups:
            sample = _Sample(store, subgroup, table, scored, predictors, subgroup.rows(medians))
            for submodel in study.design.of(sample.first).submodels:
                if submodel.choice.has_terms and submodel.choice.formula == formula:
                    yield from (sample.trend(submodel, *pair) for pair in sample.pairs())


class _Sample:
    """One subgroup's scored trials."""

    def __init__(
        self,
        store: Store,
        subgroup: Subgroup,
        table: Table,
        scored: Any,
        predictors: Predictors,
        own: pd.DataFrame,
    ) -> None:
        self.store, self.subgroup, self.table, self.predictors = store, subgroup, table, predictors
        people = store.study.people
        self.members = {n: one for n, one in enumerate(people) if Subgroup.of(one) == subgroup}
        self.first = next(iter(self.members.values()))
        person = np.repeat(np.arange(len(people)), np.diff(table.starts))
        self.rows = np.flatnonzero(scored & np.isin(person, list(self.members)))
        self.person = person[self.rows]
        self.medians: Mapping[Any, float] = own.set_index(["participant", "parameter"])["median"].to_dict()

    def _values(self, name: str) -> Any:
        return self.table.columns[name][self.rows]

    def _has_levels(self, name: str) -> bool:
        factors = {factor for factor, own in self.predictors.variables.items() if name in own}
        return not factors <= self.predictors.numeric or len(pd.unique(self._values(name))) <= 2

    def pairs(self) -> Iterator[tuple[str, str | None]]:
        """Each variable, with one that it interacts with; but not those of a factor such as I(a * b)."""
        factors = self.predictors.variables
        alone = {name for own in factors.values() for name in own}
        alone -= {name for own in factors.values() if len(own) > 1 for name in own}
        terms = [
            {name for each in labels for name in factors[each.factor]}
            for labels in self.predictors.columns.values()
        ]
        names, done = [name for name in self.table.columns if name in alone], set()
        for name in names:
            partners = (
                other
                for other in names
                if other != name
                and any({name, other} <= term for term in terms)
                and self._has_levels(other)
                and len(pd.unique(self._values(other))) <= _MOST_LINES
            )
            partner = next(partners, None)
            if (partner, name) not in done:
                done.add((name, partner))
                yield name, partner

    def trend(self, submodel: Submodel, along: str, lines: str | None) -> Trend:
        cells = pd.DataFrame({"line": self._values(lines) if lines else 0, "x": self._values(along)})
        has_levels = self._has_levels(along)
        found = [self._population(submodel, cells, {along, lines}), self._people(submodel, cells, has_levels)]
        for table in found:
            for column, name in (("x", along), ("line", lines)):
                if name in self.table.levels and len(table):
                    table[column] = np.array(self.table.levels[name])[table[column].astype(int)]
        return Trend(submodel.choice.name, self.subgroup, along, lines, has_levels, *found)

    def _link(self, submodel: Submodel, person: Person) -> Any:
        return IDENTITY if submodel.outcome else self.store.study.link(person, submodel.choice.name)

    def _population(self, submodel: Submodel, cells: pd.DataFrame, shown: set[str | None]) -> pd.DataFrame:
        if not submodel.pooled.all() or len(self.members) == 1:
            return pd.DataFrame()
        points = cells.drop_duplicates().sort_values(["line", "x"])
        kept = [
            own.index[np.unique(np.linspace(0, len(own) - 1, _MOST_POINTS).round().astype(int))]
            for _, own in points.groupby("line")
        ]
        points = points.loc[np.concatenate(kept)]
        draws, terms = self.store.group_draws(*self.subgroup), submodel.terms
        names = {each.term: each.name for each, _ in submodel.locations() if each.role == "mean"}
        weights = 1 / np.bincount(self.person)[self.person]  # so that every person counts alike
        linked: Any = np.zeros((len(points), 1))
        for term, mean in zip(terms.columns, terms.column_means, strict=True):
            labels = self.predictors.columns.get(term, ())
            varied = tuple(each for each in labels if self.predictors.variables[each.factor] <= shown)
            column: Any = mean
            if varied:
                rest = self.predictors.on(tuple(each for each in labels if each not in varied), self.rows)
                column = (
                    self.predictors.on(varied, self.rows[points.index])
                    * np.sum(rest * weights)
                    / weights.sum()
                )
            linked = linked + np.reshape(column, (-1, 1)) * spread_evenly(draws[names[term]].ravel(), _DRAWS)
        links = sorted(
            (self._link(submodel, one) for one in self.members.values()), key=lambda link: link.high
        )
        return points.assign(**describe(links[len(links) // 2].natural(linked)))

    def _people(self, submodel: Submodel, cells: pd.DataFrame, has_levels: bool) -> pd.DataFrame:
        linked = np.concatenate([self._linked(submodel, place, one) for place, one in self.members.items()])
        few = has_levels or cells["x"].nunique() <= _MOST_OWN_POINTS
        bins = cells["x"] if few else pd.qcut(cells["x"], _MOST_OWN_POINTS, labels=False, duplicates="drop")
        cells = cells.assign(person=self.person, bin=bins, value=linked)
        means = cells.groupby(["person", "line", "bin"], as_index=False).mean()
        for place, own in means.groupby("person")["value"]:
            means.loc[own.index, "value"] = self._link(submodel, self.members[place]).natural(own.to_numpy())
        return means.assign(x=means["bin"]) if few else means

    def _linked(self, submodel: Submodel, place: int, person: Person) -> Floats:
        """On each of the person's scored trials."""
        rows, value = self.rows[slice(*np.searchsorted(self.person, [place, place + 1]))], 0.0
        if not submodel.outcome:
            median = np.array(self.medians[person.participant, submodel.choice.name])
            value = self._link(submodel, person).linked(median)
        weights = self.store.study.design.of(person).weights(person)
        slopes = (submodel.coefficients[index].name for index in submodel.slopes)
        own = rows - self.table.starts[place]
        return sum(
            (self.medians[person.participant, name] * weights[name][own] for name in slopes),
            np.full(len(own), value),
        )
