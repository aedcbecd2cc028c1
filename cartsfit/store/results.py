"""A study's stored results: which units have them, and reading and writing them."""

import zlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from cartsfit.fitting.units import Unit, units_of
from cartsfit.store.draws import Draws, read_draws, write_draws
from cartsfit.store.folder import FORMAT_VERSION, Folder, Record
from cartsfit.store.identity import LENGTHS, Stamp, differences, digest, settings_of, stamps_of
from cartsfit.store.parquet import naming_damage
from cartsfit.store.provenance import data_hashes_of, data_settings_of, without_folders

if TYPE_CHECKING:
    from cartsfit.fitting.run import UnitResult
    from cartsfit.fitting.study import Study
    from cartsfit.store.parquet import Rows
    from cartsfit.trials import Person


class Store:
    format_version = FORMAT_VERSION

    def __init__(self, study: Study, settings: dict[str, Any] | None = None) -> None:
        """`settings` are stored ones that mean the same as the study's."""
        self.study = study
        self.folder = study.spec.output
        self.files = Folder(self.folder)
        self.units = units_of(study)
        self.files.read_origin()  # refuses a later format
        self.settings = settings or settings_of(study)
        self.stamps = self._stamps()
        self.damaged: dict[Unit, Path] = {}  # as far as `records` and `verify` have seen
        self._unit_of = {(one.participant, one.condition): unit for unit in self.units for one in unit.people}

    def _stamps(self) -> dict[Unit, Stamp]:
        shared = [self.settings, self.study.model.source_digest]
        return stamps_of(self.study, self.units, shared, self.study.fingerprint)

    @cached_property
    def paths(self) -> dict[Unit, list[Path]]:
        return {unit: self.files.files_of(unit) for unit in self.units}

    @cached_property
    def origin(self) -> dict[str, Any]:
        return self.files.read_origin() or {}

    @cached_property
    def records(self) -> dict[Unit, Record]:
        """The units that are finished for this spec and these data."""
        records, self.damaged = {}, {}
        for unit in self.units:
            path = self.files.unit_file(unit, "json")
            was_there, record = path.exists(), self.files.read_record(unit)
            if record is None and was_there:
                self.damaged[unit] = path
            elif record and self._answers(unit, record) and self._is_sound(unit, record.sizes, _size):
                records[unit] = record
        return records

    def verify(self, units: Sequence[Unit]) -> None:
        """Read these units' draws, and take those with a changed byte out of `records`."""
        for unit in units:
            if unit in self.records and not self._is_sound(unit, self.records[unit].checksums, _checksum):
                del self.records[unit]

    def _is_sound(self, unit: Unit, expected: dict[str, int], measure: Callable[[Path], int]) -> bool:
        for name, value in expected.items():
            with suppress(FileNotFoundError):
                if measure(self.folder / name) == value:
                    continue
            self.damaged[unit] = self.folder / name
            return False
        return True

    def refresh(self) -> None:
        self.forget("records", "origin", "spec_differences", "_summaries")

    def forget(self, *names: str) -> None:
        for name in names:
            self.__dict__.pop(name, None)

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

    @cached_property
    def spec_differences(self) -> list[str]:
        """How the spec behind the folder's results differs from this one, data and run length aside."""
        return list(differences(self.origin.get("settings", self.settings), self.settings))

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
        """The columns that `study.group_parameters` describes; nothing where no parameter is pooled."""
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
        lists: dict[str, Any] = {key: tuple(record.verdict.get(key, ())) for key in ("problems", "modes")}
        return UnitResult(
            draws=draws,
            group_draws=self.group_draws(unit.group, unit.condition),
            populations=np.array(record.populations),
            verdict=Verdict(**record.verdict | lists),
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
                write_draws(path, labels, draws, result.populations, converged)
        if result.group_draws:
            labels = {"group": unit.group, "condition": unit.condition}
            paths.append(self.files.group_file(unit.group, unit.condition))
            with self.files.writing(paths[-1]) as path:
                write_draws(path, labels, dict(result.group_draws), result.populations, converged)
        self.save_unit_summary(unit, rows)
        record = Record(
            stamp=self.stamps[unit],
            sizes={self.files.name_of(path): _size(path) for path in paths},
            checksums={self.files.name_of(path): _checksum(path) for path in paths},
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
        return self._summaries

    @cached_property
    def _summaries(self) -> pa.Table:
        tables = []
        for path in (self.files.unit_file(unit, "summary") for unit in self.records):
            with naming_damage(path), pq.ParquetFile(path, page_checksum_verification=True) as file:
                tables.append(file.read(use_threads=False).replace_schema_metadata())
        return pa.concat_tables(tables, promote_options="permissive").combine_chunks()

    def stored_spec(self) -> dict[str, Any]:
        spec = self.study.spec
        lengths = spec.sampler.model_dump(include=set(LENGTHS))
        return {
            **self.settings,
            "sampler": self.settings["sampler"] | lengths,
            "data": data_settings_of(spec),
        }

    def manifest(self) -> dict[str, Any]:
        """The content of manifest.json."""
        study = self.study
        return {
            "format_version": self.format_version,
            "spec": self.stored_spec(),
            "seed": study.spec.sampler.seed,
            "data_hashes": data_hashes_of(study),
            "excluded": study.trials.excluded,
            "notes": [without_folders(study, note) for note in study.trials.notes],
            "packages": self.origin.get("packages", {}),
            "digest": self.digest,
            "converged": all(record.converged for record in self.records.values()),
            "units": [_describe(unit, record) for unit, record in self.records.items()],
        }


def _size(path: Path) -> int:
    return path.stat().st_size


def _checksum(path: Path) -> int:
    return zlib.crc32(path.read_bytes())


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
        **({"modes": record.verdict["modes"]} if "modes" in record.verdict else {}),  # not in older folders
        "iterations": record.iterations,
        "evaluations": record.evaluations,
        "nan_proposals": record.nan_proposals,
        "seconds": record.seconds,
    }
