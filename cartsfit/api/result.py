"""`Fit`: a results folder, as Python users hold it."""

import warnings
from collections.abc import Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

import pandas as pd

from cartsfit.analyses.effects import CORRELATION_COLUMNS, EFFECT_COLUMNS
from cartsfit.analyses.screening import Screened
from cartsfit.api import DRAWS_RANGE, PREDICTION_DRAWS
from cartsfit.api.analyses import write_manuscript_table, write_page, write_predictions, write_sensitivity
from cartsfit.api.calling import as_a_command, require_count, say
from cartsfit.api.inputs import PathLike, column_names
from cartsfit.api.reopening import open_with_trials, read_manifest
from cartsfit.errors import ConvergenceWarning, InputError, RunError
from cartsfit.fitting.units import count_units
from cartsfit.spec.validation import suggest
from cartsfit.store.folder import Folder
from cartsfit.store.results import Store

# Tables that a folder may lack, since its release did not write them or its model has no such rows.
_COLUMNS_IF_ABSENT = {
    "effects": ("group", *EFFECT_COLUMNS),
    "correlations": ("group", *CORRELATION_COLUMNS),
    "people": tuple(field.name for field in fields(Screened)),
}
_PROBLEMS_SHOWN = 3


class Fit:
    """A finished fit. Make one with `cartsfit.fit` or `cartsfit.load`."""

    def __init__(self, folder: Path, store: Store | None = None) -> None:
        self.folder = folder
        self.manifest = read_manifest(folder)
        self._files, self._store = Folder(folder), store

    @property
    def converged(self) -> bool:
        """Whether every unit converged. If not, do not report the results."""
        return self.manifest["converged"]

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each parameter of each person and group."""
        return self.table("summary")

    @property
    def contrasts(self) -> pd.DataFrame:
        """Differences between groups, and between conditions."""
        return self.table("contrasts")

    @property
    def effects(self) -> pd.DataFrame:
        """A row for each term of each parameter's formula."""
        return self.table("effects")

    @property
    def correlations(self) -> pd.DataFrame:
        """Correlations, over people, between pairs of terms."""
        return self.table("correlations")

    @property
    def people(self) -> pd.DataFrame:
        """Each person's trials, accuracy and RTs, and what the screening found."""
        return self.table("people")

    def table(self, name: str) -> pd.DataFrame:
        """Any table in the folder, by its path without the ending, as in "derived/medians"."""
        self._require_unchanged()
        if (self.folder / f"{name}.parquet").is_file():
            return self._files.read_table(f"{name}.parquet")
        if name in _COLUMNS_IF_ABSENT:
            return pd.DataFrame(columns=_COLUMNS_IF_ABSENT[name])
        paths = self._files.find("*.parquet", "derived/*.parquet")
        names = [str(path.relative_to(self.folder).with_suffix("")) for path in paths]
        raise InputError(f"{self.folder} has no table {name!r}{suggest(name, names)}")

    def to_arviz(self, *, log_likelihood: bool = False, thin: int = 1) -> Any:
        """The draws for ArviZ. `az.loo` needs each trial's `log_likelihood`. `thin=5` keeps one in five."""
        from cartsfit.api.inference_data import draws_tree, require_extra

        require_count("thin", thin, 1)
        require_extra("arviz")
        self._require_unchanged()
        with as_a_command():
            store = self.open_store() if log_likelihood else self._store
            return draws_tree(self.folder, self.manifest, store, log_likelihood, thin)

    def predict(
        self, by: str | Sequence[str] = (), *, draws: int = PREDICTION_DRAWS, jobs: int | None = None
    ) -> pd.DataFrame:
        """Posterior predictive summaries beside the observed ones, in the model's cells or `by` columns."""
        require_count("draws", draws, *DRAWS_RANGE)
        with as_a_command(jobs):
            columns = column_names(by)
            _, path, _ = write_predictions(self.open_store().study.spec, columns, draws, None, jobs)
        warn_if_unconverged(self)
        return self._files.read_table(path)

    def sensitivity(self, *, jobs: int | None = None) -> pd.DataFrame:
        """How far each of the groups' results moves under weaker and under stronger priors."""
        with as_a_command(jobs):
            _, table = write_sensitivity(self.open_store(), None, jobs)
        warn_if_unconverged(self)
        return table

    def write_table(self, path: PathLike) -> pd.DataFrame:
        """Write a manuscript's tables as .csv, .md, .tex or .docx, and give them as one long table."""
        with as_a_command():
            table = write_manuscript_table(self.open_store(), Path(path).expanduser())
        warn_if_unconverged(self)
        return table

    def report(self, *, jobs: int | None = None) -> Path:
        """Write report.html and its figures into the folder, and give the page's path."""
        with as_a_command(jobs):
            page = write_page(self.open_store(), jobs, say)
        warn_if_unconverged(self)
        return page

    def __repr__(self) -> str:
        units, spec = self.manifest["units"], self.manifest["spec"]
        people = len({participant for unit in units for participant in unit["participants"]})
        return (
            f"Fit of {spec['model']} to {people:,} {'person' if people == 1 else 'people'}"
            f" (pooling: {spec['pooling']}) in {self.folder}\n{_verdict(self)}"
        )

    def open_store(self) -> Store:
        """The results together with their trials and model."""
        self._require_unchanged()
        if self._store is None:
            self._store = open_with_trials(self.folder, self.manifest, None, None)
        return self._store

    def _require_unchanged(self) -> None:
        if read_manifest(self.folder)["digest"] != self.manifest["digest"]:
            raise RunError(f"{self.folder} has been fitted again since this Fit was made: load it anew")


def _verdict(fit: Fit) -> str:
    units = fit.manifest["units"]
    short = [unit for unit in units if not unit["converged"]]
    if not short:
        return f"Converged: {len(units):,} of {count_units(len(units))}"
    lines = [f"NOT CONVERGED: {len(short):,} of {count_units(len(units))}. Do not report these results"]
    lines += [
        f"  {unit['label']!r}: {first}" for unit in short[:_PROBLEMS_SHOWN] for first in unit["problems"][:1]
    ]
    return "\n".join(lines)


def warn_if_unconverged(fit: Fit) -> None:
    """Call it from a public function, so that the warning names the user's own line."""
    if not fit.converged:
        warnings.warn(repr(fit), ConvergenceWarning, stacklevel=3)
