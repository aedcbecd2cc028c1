"""`--params`: a table of parameter values, with a row for each person."""

from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np

from cartsfit.errors import InputError
from cartsfit.fitting.study import Study
from cartsfit.models.loading import load_model
from cartsfit.models.timed import TimedModel
from cartsfit.spec.priors import Floats
from cartsfit.spec.schema import PLAINLY_MILLISECONDS, Spec
from cartsfit.spec.validation import suggest
from cartsfit.trials import Source
from cartsfit.trials.labels import read_labels
from cartsfit.trials.numbers import read_numbers
from cartsfit.trials.opening import open_people
from cartsfit.trials.records import Rows
from cartsfit.trials.spelling import Lookup


class GivenValues:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._source: Source = open_people(path, "--params")
        if not self._source.has("participant"):
            raise InputError(f"{path} needs a column 'participant', and one for each parameter")
        self._rows = np.flatnonzero(~self._source.cells("participant").empty())
        if not self._rows.size:
            raise InputError(f"{path} has no rows")

    def suited(self, spec: Spec, say: Callable[[str], None]) -> Spec:
        """The spec, with a fixed rate of guesses if it would estimate one that the table does not give."""
        kind, rate = load_model(spec), spec.parameters.get("contaminant")
        estimated = str(spec.options.get("contaminant", "estimate")).strip().lower() == "estimate"
        if not (issubclass(kind, TimedModel) and estimated) or self._source.has("contaminant"):
            return spec
        if rate and rate.fixed is not None:
            return spec
        say(f"Note: {self.path} has no column 'contaminant', so that is {kind.usual_contaminant:g}.")
        options = {**spec.options, "contaminant": kind.usual_contaminant}
        parameters = {name: each for name, each in spec.parameters.items() if name != "contaminant"}
        return spec.model_copy(update={"options": options, "parameters": parameters})

    def people(self, covariates: Iterable[str]) -> dict[str, dict[str, str]]:
        """Each participant's group, and those of these covariates that the table has."""
        participants = self._labels("participant") or []
        columns = {"group": ["all"] * len(participants)}
        columns |= {name: labels for name in ("group", *covariates) if (labels := self._labels(name))}
        return {
            participant: {name: labels[row] for name, labels in columns.items()}
            for row, participant in enumerate(participants)
        }

    def _labels(self, name: str) -> list[str] | None:
        """A column of labels, if there is one."""
        if not self._source.has(name):
            return None
        codes, levels = read_labels(self._source, [name], self._rows)
        if (codes[name] < 0).any():
            raise self._source.error(self._rows[np.argmin(codes[name])], name, "the value is missing")
        return [levels[code] for code in codes[name]]

    def values(self, study: Study, say: Callable[[str], None]) -> Floats:
        """[person, parameter]. A parameter that the spec fixes keeps that value."""
        source, rows = self._source, self._rows_of(study)
        if absent := [parameter.name for parameter in study.free if not source.has(parameter.name)]:
            near = suggest(absent[0], set(source.tables[0].names) - set(study.names))
            raise InputError(f"{self.path} has no column for {', '.join(map(repr, absent))}{near}")
        source.load(filter(source.has, study.names))
        values = np.empty((len(rows), len(study.names)))
        for index, parameter in enumerate(study.parameters):
            name = parameter.name
            # What the model alone fixes, such as a scale, is the table's to give.
            by_spec = name in study.spec.parameters or name in study.design.slopes
            if parameter.fixed is not None and (by_spec or not source.has(name)):
                values[:, index] = parameter.fixed
                if source.has(name) and (read_numbers(source, name, rows) != parameter.fixed).any():
                    say(f"Note: the spec fixes {name} at {parameter.fixed:g}, so its column is not used.")
                continue
            values[:, index] = read_numbers(source, name, rows)
            for row, value in zip(rows, values[:, index], strict=True):
                if not parameter.allows(value):
                    wrong = "empty" if np.isnan(value) else f"{value:g}"
                    raise source.error(row, name, f"should be {parameter.valid_range}, not {wrong}")
                if name == "t0" and value >= PLAINLY_MILLISECONDS:
                    raise source.error(row, name, f"{value:g} is plainly in milliseconds: give seconds")
        return values

    def _rows_of(self, study: Study) -> Rows:
        """Without a condition column, a person's row holds in every condition."""
        participants = self._labels("participant") or []
        conditions = (study.people[0].condition and self._labels("condition")) or [""] * len(participants)
        row_of: dict[str, int] = {}
        for row, participant, condition in zip(self._rows.tolist(), participants, conditions, strict=True):
            if row_of.setdefault(f"{participant}\0{condition}", row) != row:
                raise self._source.error(row, "participant", f"{participant!r} has a second row")
        lookup, rows = Lookup(row_of), []
        for person in study.people:
            condition = (person.condition or "") if any(conditions[:1]) else ""
            rows.append(lookup.find(f"{person.participant}\0{condition}"))
            if rows[-1] < 0:
                which = f" in condition {condition!r}" if condition else ""
                hint = suggest(
                    person.participant, set(participants) - {one.participant for one in study.people}
                )
                raise InputError(
                    f"{self.path} has no row for participant {person.participant!r}{which}{hint}"
                )
        return np.array(rows)
