"""A study's stored results: which units have them, and reading and writing them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cartsfit.errors import InputError, RunError
from cartsfit.fitting.units import Unit, count_units, name_units, units_of
from cartsfit.store.draws import Draws, read_draws, write_draws
from cartsfit.store.folder import FORMAT_VERSION, Folder, Record
from cartsfit.store.identity import (
    data_hashes_of,
    data_settings_of,
    differences,
    digest,
    settings_of,
    stamps_of,
)

if TYPE_CHECKING:
    from cartsfit.fitting.run import UnitResult
    from cartsfit.fitting.study import Study
    from cartsfit.store.parquet import Rows
    from cartsfit.trials import Person


class Store:
    def __init__(self, study: Study) -> None:
        self.study = study
        self.folder = study.spec.output
        self.files = Folder(self.folder)
        self.units = units_of(study)
        self.files.read_origin()  # refuses a later format
        self.stamps = stamps_of(study, self.units)
        self._unit_of = {(one.participant, one.condition): unit for unit in self.units for one in unit.people}

    @cached_property
    def records(self) -> dict[Unit, Record]:
        """The units that are finished for this spec and these data."""
        found = {unit: self.files.read_record(unit) for unit in self.units}
        return {unit: record for unit, record in found.items() if record and self._answers(unit, record)}

    def refresh(self) -> None:
        self.__dict__.pop("records", None)

    def _answers(self, unit: Unit, record: Record) -> bool:
        stored, asked = record.stamp, self.stamps[unit]
        if (stored.inputs, stored.iterations) != (asked.inputs, asked.iterations):
            return False
        # The upper limit does not matter to a unit that converged below it.
        within = record.converged and record.iterations <= asked.max_iterations
        return within or stored.max_iterations == asked.max_iterations

    @property
    def missing(self) -> list[Unit]:
        return [unit for unit in self.units if unit not in self.records]

    def is_current(self, unit: Unit) -> bool:
        """Finished, and by this code. Results of an earlier release open, but a fit does not add to them."""
        return unit in self.records and self.records[unit].stamp.code == self.stamps[unit].code

    def saved_share(self, unit: Unit) -> float:
        """How much of the run that is asked for lies in the unit's checkpoint."""
        checkpoint = self.files.read_checkpoint(unit)
        return checkpoint.progress if checkpoint and checkpoint.stamp == self.stamps[unit] else 0.0

    def spec_differences(self) -> list[str]:
        """How the spec behind the folder's results differs from this one, data and run length aside."""
        origin = self.files.read_origin()
        return [] if origin is None else list(differences(origin["settings"], settings_of(self.study)))

    def why_missing(self) -> InputError | RunError:
        """The error for a command that needs every unit's result."""
        if lines := self.spec_differences():
            listed = "".join(f"\n  {line}" for line in lines)
            return InputError(f"{self.folder} holds results of another spec:{listed}")
        missing = self.missing
        text = f"no results in {self.folder} for {len(missing):,} of {count_units(len(self.units))}"
        text += f": {name_units(missing)}"
        if record := self.files.read_record(missing[0]):
            text += f" ({missing[0].label!r}: {'; '.join(record.stamp.differences(self.stamps[missing[0]]))})"
        return RunError(f"{text}. Run `cartsfit fit`")

    @property
    def digest(self) -> str:
        """Changes whenever any stored draw does."""
        stamps = [(record.stamp, record.iterations) for record in self.records.values()]
        return digest([(stamp.inputs, stamp.code, stamp.iterations, ran) for stamp, ran in stamps])

    def unit_of(self, person: Person) -> Unit:
        return self._unit_of[person.participant, person.condition]

    def converged(self, person: Person) -> bool:
        return self.records[self.unit_of(person)].converged

    def person_draws(self, person: Person, names: Sequence[str] | None = None) -> Draws:
        """Every parameter (fixed ones too), ratio and `log_likelihood`; or only `names`. Read-only."""
        return read_draws(self.files.person_file(person.participant, person.condition), names)

    def group_draws(self, group: str, condition: str | None) -> Draws:
        """Each `<parameter>_mu` and `<parameter>_sigma`; nothing where no parameter is pooled."""
        path = self.files.group_file(group, condition)
        return read_draws(path) if path.exists() else {}

    def result(self, unit: Unit) -> UnitResult:
        """The unit's result as its run gave it."""
        from cartsfit.fitting.run import UnitResult
        from cartsfit.posterior.verdict import Verdict

        record, fixed = self.records[unit], self._fixed_values()
        draws: Draws = {}
        for index, person in enumerate(unit.people):
            for name, values in self.person_draws(person).items():
                if name not in fixed:
                    if index == 0:
                        draws[name] = np.empty((len(unit.people), *values.shape))
                    draws[name][index] = values
        return UnitResult(
            draws=draws,
            group_draws=self.group_draws(unit.group, unit.condition),
            populations=np.array(record.populations),
            verdict=Verdict(**{**record.verdict, "problems": tuple(record.verdict["problems"])}),
            iterations=record.iterations,
            evaluations=record.evaluations,
            nan_proposals=record.nan_proposals,
        )

    def save_result(self, unit: Unit, result: UnitResult, rows: Rows, seconds: float) -> None:
        """Store a finished unit with its summary rows. It counts as done only once all is written."""
        self.files.remove([self.files.unit_file(unit, "json")])
        converged, paths = bool(result.verdict.converged), []
        shape = result.draws["log_likelihood"].shape[1:]
        fixed = {name: np.full(shape, value) for name, value in self._fixed_values().items()}
        for index, person in enumerate(unit.people):
            draws = fixed | {name: values[index] for name, values in result.draws.items()}
            draws = {name: draws[name] for name in self.study.names} | draws
            labels = {"group": person.group, "participant": person.participant, "condition": unit.condition}
            paths.append(self.files.person_file(person.participant, person.condition))
            with self.files.writing(paths[-1]) as path:
                write_draws(path, labels, draws, converged)
        if result.group_draws:
            labels = {"group": unit.group, "condition": unit.condition}
            paths.append(self.files.group_file(unit.group, unit.condition))
            with self.files.writing(paths[-1]) as path:
                write_draws(path, labels, dict(result.group_draws), converged)
        self.save_unit_summary(unit, rows)
        record = Record(
            stamp=self.stamps[unit],
            sizes={str(path.relative_to(self.folder)): path.stat().st_size for path in paths},
            populations=result.populations.tolist(),
            verdict=asdict(result.verdict),
            iterations=int(result.iterations),
            evaluations=int(result.evaluations),
            nan_proposals=int(result.nan_proposals),
            seconds=round(seconds, 3),
        )
        self.files.write_record(unit, record)

    def _fixed_values(self) -> dict[str, float]:
        return {one.name: one.fixed for one in self.study.parameters if one.fixed is not None}

    def save_unit_summary(self, unit: Unit, rows: Rows) -> None:
        self.files.write_table(self.files.unit_file(unit, "summary"), rows)

    def unit_summaries(self) -> pa.Table:
        """The summary rows that were stored with the finished units."""
        paths = [self.files.unit_file(unit, "summary") for unit in self.records]
        return pa.concat_tables(
            pq.ParquetFile(path).read(use_threads=False) for path in paths
        ).combine_chunks()

    def manifest(self) -> dict[str, Any]:
        """The content of manifest.json."""
        study, origin = self.study, self.files.read_origin() or {}
        sampler = study.spec.sampler
        return {
            "format_version": FORMAT_VERSION,
            "spec": {**settings_of(study), "sampler": sampler.model_dump(), "data": data_settings_of(study)},
            "seed": sampler.seed,
            "data_hashes": data_hashes_of(study),
            "excluded": study.trials.excluded,
            "notes": list(study.trials.notes),
            "packages": origin.get("packages", {}),
            "digest": self.digest,
            "converged": all(record.converged for record in self.records.values()),
            "units": [_describe(unit, record) for unit, record in self.records.items()],
        }


def _describe(unit: Unit, record: Record) -> dict[str, Any]:
    least_ess = record.verdict["least_ess"]
    return {
        "label": unit.label,
        "group": unit.group,
        "condition": unit.condition,
        "participants": [person.participant for person in unit.people],
        "converged": record.converged,
        "least_ess": least_ess if np.isfinite(least_ess) else None,  # JSON has no NaN
        "problems": record.verdict["problems"],
        "iterations": record.iterations,
        "evaluations": record.evaluations,
        "nan_proposals": record.nan_proposals,
        "seconds": record.seconds,
    }


def open_results(study: Study) -> Store:
    """The study's results, which must be complete and from this spec and these data."""
    store = Store(study)
    if store.missing:
        raise store.why_missing()
    return store
