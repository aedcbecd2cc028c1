"""A finished fit's tables, as the report reads them."""

from functools import cached_property

import pandas as pd

from cartsfit.analyses.group_rows import described_rows
from cartsfit.analyses.groups import people_by_subgroup
from cartsfit.analyses.naming import Names
from cartsfit.analyses.outputs import current_manifest
from cartsfit.models.presentation import Subgroup
from cartsfit.store.results import Store

MOST_SUBGROUPS = 12  # in figures; tables have them all
_STATISTICS = {"centre": "mean of", "spread": "SD of", "correlation": "correlation of"}


class Results:
    def __init__(self, store: Store) -> None:
        self.store, self.study, self.folder = store, store.study, store.folder
        self.manifest = current_manifest(store)
        self.names, people = Names(store.study), people_by_subgroup(store.study)
        self.people = {subgroup: people[subgroup] for subgroup in self.names.subgroups}
        self.subgroups = list(self.people)[:MOST_SUBGROUPS]
        self.stale: list[str] = []

    def table(self, name: str, **equal: object) -> pd.DataFrame:
        """Empty where we wrote no such file."""
        name, files = f"{name}.parquet", self.store.files
        return files.read_table(name, **equal) if files.owns(name) else pd.DataFrame()

    def is_current(self, name: str, digest: str | None = None) -> bool:
        """Whether a later step's table is there and belongs to this fit. Notes one that does not."""
        name, files = f"{name}.parquet", self.store.files
        if not files.owns(name):
            return False
        current = files.digest_in(name) == (digest or self.manifest["digest"])
        if not current and name not in self.stale:
            self.stale.append(name)
        return current

    @cached_property
    def groups(self) -> pd.DataFrame:
        rows = described_rows(self.store)
        places = [pd.Series(n, each.rows(rows).index) for n, each in enumerate(self.people)]
        order = pd.DataFrame(
            {"row": rows["parameter"].factorize()[0], "place": pd.concat(places).sort_index()}
        )
        return rows.loc[order.sort_values(["row", "place"]).index].reset_index(drop=True)

    @cached_property
    def words(self) -> dict[str, str]:
        """For the name of each of the groups' rows, and of its median."""
        rows = self.groups.drop_duplicates("parameter").itertuples()
        return {
            name: self.names.row(row) for row in rows for name in (str(row.parameter), str(row.median_name))
        }

    def sampled_name(self, name: str) -> str:
        """In words that tell a group's mean, its SD and a person's value apart."""
        kind = dict(zip(self.groups["parameter"], self.groups["kind"], strict=True)).get(name)
        return f"{_STATISTICS[kind]} {self.words[name]}" if kind in _STATISTICS else self.names.value(name)

    @cached_property
    def predictions(self) -> dict[str, pd.DataFrame]:
        """The groups' rows of each table that `predict` made of this fit."""
        names = ["predictions", *(path.stem for path in self.store.files.find("predictions_by_*.parquet"))]
        return {name: self.table(name, level="group") for name in names if self.is_current(name)}

    @cached_property
    def participants(self) -> pd.DataFrame:
        return self.store.files.read_table("summary.parquet", level="participant")

    @cached_property
    def group_draws(self) -> dict[Subgroup, pd.DataFrame]:
        draws = self.store.files.read_table("derived/group_draws.parquet")
        return {subgroup: subgroup.rows(draws) for subgroup in self.subgroups}

    @cached_property
    def scored_trials(self) -> dict[Subgroup, int]:
        return {
            subgroup: sum(int(self.study.scored(person).sum()) for person in people)
            for subgroup, people in self.people.items()
        }
