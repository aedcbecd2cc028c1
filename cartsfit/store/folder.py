"""The output folder: where each file lies, and how the bookkeeping files are written."""

import json
import zlib
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from cartsfit.errors import InputError, RunError
from cartsfit.files import read_json
from cartsfit.store.identity import LENGTHS, Stamp, sealed, unsealed
from cartsfit.store.names import DIGEST_KEY, MANIFEST, NAME_KEY, ORIGIN, file_stem
from cartsfit.store.ownership import OwnFiles
from cartsfit.store.parquet import DamagedFileError, naming_damage, write_parquet

if TYPE_CHECKING:
    import pandas as pd

    from cartsfit.fitting.units import Unit
    from cartsfit.store.parquet import Rows

FORMAT_VERSION = 2

_HEADER_BYTES = 512


@dataclass(frozen=True)
class Record:
    """A finished unit. It is written last, so it vouches for the unit's other files."""

    stamp: Stamp
    sizes: dict[str, int]  # bytes in each draws file, by path within the output folder
    populations: list[int]
    verdict: dict[str, Any]
    iterations: int
    evaluations: int
    nan_proposals: int
    seconds: float
    checksums: dict[str, int] = field(default_factory=dict)  # by the same paths. Format 1 has none

    @property
    def converged(self) -> bool:
        return self.verdict["converged"]


@dataclass(frozen=True)
class Checkpoint:
    """A unit's run so far."""

    stamp: Stamp
    seconds: float
    progress: float
    state: bytes = b""


class Folder(OwnFiles):
    def person_file(self, participant: str, condition: str | None) -> Path:
        return self.root / f"draws/participants/{file_stem(participant, condition)}.parquet"

    def group_file(self, group: str, condition: str | None) -> Path:
        return self.root / f"draws/groups/{file_stem(group, condition)}.parquet"

    def unit_file(self, unit: Unit, suffix: str) -> Path:
        return self.root / f"state/units/{file_stem(unit.name, unit.condition)}.{suffix}"

    def files_of(self, unit: Unit) -> list[Path]:
        """Every file that the unit's run may write."""
        return [
            *(self.unit_file(unit, suffix) for suffix in ("json", "summary", "checkpoint", "failure")),
            *(self.person_file(person.participant, person.condition) for person in unit.people),
            *[self.group_file(unit.group, unit.condition)] * (unit.name == unit.group),
        ]

    def write_json(self, name: str | Path, content: object) -> None:
        with self.writing(name) as path:
            path.write_text(json.dumps(content, indent=1) + "\n")

    def write_table(self, name: str | Path, table: Rows, digest: str = "") -> None:
        """`digest` is of what the table was made from."""
        with self.writing(name) as path:
            write_parquet(path, table, {NAME_KEY: self.name_of(name), DIGEST_KEY: digest})

    def read_table(self, name: str | Path, **equal: object) -> pd.DataFrame:
        """The rows that hold these values."""
        filters = [(column, "=", value) for column, value in equal.items()] or None
        with naming_damage(path := self.root / name):
            table = pq.read_table(path, filters=filters, use_threads=False, page_checksum_verification=True)
        return table.to_pandas(use_threads=False)

    def digest_in(self, name: str | Path) -> str | None:
        """The digest that a table was written with, or None if it is missing or damaged."""
        try:
            return (pq.read_schema(self.root / name).metadata or {}).get(DIGEST_KEY, b"").decode()
        except pa.ArrowException, OSError:
            return None

    def read_manifest(self) -> dict[str, Any]:
        path = self.root / MANIFEST
        if not path.exists():
            raise RunError(f"there is no {path}. Run `cartsfit fit`, or `cartsfit summarize` after shards")
        if (manifest := self._read_versioned(MANIFEST, {"spec", "digest", "converged", "units"})) is None:
            raise DamagedFileError(path)
        return manifest

    def read_origin(self) -> dict[str, Any] | None:
        """The spec and the package versions behind the folder's results."""
        origin = self._read_versioned(ORIGIN, {"settings", "data", "packages"})
        if origin is not None or not self.owns(ORIGIN):
            return origin
        # It is damaged, and the manifest holds the same.
        if (manifest := self._read_versioned(MANIFEST, {"spec", "packages"})) is None:
            return None
        settings = manifest["spec"]
        lengths = {key: settings["sampler"].pop(key) for key in LENGTHS}
        origin = {key: manifest[key] for key in ("format_version", "packages")}
        return origin | {"data": settings.pop("data"), "settings": settings, "lengths": lengths}

    def _read_versioned(self, name: str, keys: set[str]) -> dict[str, Any] | None:
        content = read_json(self.root / name)
        if not isinstance(content, dict) or not isinstance(content.get("format_version"), int):
            return None
        if content["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{self.root} holds results in format {content['format_version']}, from a later cartsfit:"
                " upgrade cartsfit, or choose another 'output'"
            )
        return unsealed(content) if keys <= set(content) else None

    def write_sealed(self, name: str | Path, content: dict[str, Any]) -> None:
        self.write_json(name, sealed(content))

    def read_record(self, unit: Unit) -> Record | None:
        """None if it is missing or damaged."""
        try:
            fields = unsealed(read_json(self.unit_file(unit, "json"))) or {}
            return Record(**{**fields, "stamp": Stamp(**fields["stamp"])})
        except KeyError, TypeError:
            return None

    def write_record(self, unit: Unit, record: Record) -> None:
        self.write_sealed(self.unit_file(unit, "json"), asdict(record))

    def read_checkpoint(self, unit: Unit, *, with_state: bool = False) -> Checkpoint | None:
        """None if it is missing or damaged."""
        try:
            with self.unit_file(unit, "checkpoint").open("rb") as file:
                header = json.loads(file.readline())
                state = file.read() if with_state else b""
                whole = file.seek(0, 2) == header["size"] + _HEADER_BYTES
            sound = whole and (not with_state or zlib.crc32(state) == header["checksum"])
            return (
                Checkpoint(Stamp(**header["stamp"]), header["seconds"], header["progress"], state)
                if sound
                else None
            )
        except FileNotFoundError, KeyError, TypeError, ValueError:
            return None

    def write_checkpoint(self, unit: Unit, checkpoint: Checkpoint) -> None:
        header = {
            "stamp": asdict(checkpoint.stamp),
            "seconds": checkpoint.seconds,
            "progress": checkpoint.progress,
            "size": len(checkpoint.state),
            "checksum": zlib.crc32(checkpoint.state),
        }
        with self.writing(self.unit_file(unit, "checkpoint")) as path, path.open("wb") as file:
            file.write(json.dumps(header).encode().ljust(_HEADER_BYTES - 1) + b"\n")
            file.write(checkpoint.state)

    def read_failure(self, unit: Unit) -> str | None:
        """Why the unit's last run failed, if it did."""
        failure = read_json(self.unit_file(unit, "failure"))
        return failure.get("message") if isinstance(failure, dict) else None

    def write_failure(self, unit: Unit, message: str, traceback: str) -> None:
        self.write_json(
            self.unit_file(unit, "failure"), {"message": message, "traceback": traceback.splitlines()}
        )
