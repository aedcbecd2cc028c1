"""The output folder: where each file lies, and how the bookkeeping files are written."""

from __future__ import annotations

import json
import re
import unicodedata
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cartsfit.errors import InputError
from cartsfit.files import atomic
from cartsfit.store.identity import Stamp, digest

if TYPE_CHECKING:
    from cartsfit.fitting.units import Unit
    from cartsfit.trials import Person

FORMAT_VERSION = 1

# What is made from all units together. Make targets come first, since they are removed first.
MANIFEST = "manifest.json"
PARTIAL_SUMMARY = "summary.partial.parquet"
TABLES = (MANIFEST, "summary.parquet", PARTIAL_SUMMARY, "contrasts.parquet", "derived/*.parquet")
# What later commands make of the draws.
ANALYSES = ("report.html", "predictions.parquet", "predictions_by_*.parquet", "comparison.parquet")

_UNIT_FILE = re.compile(r"[A-Za-z0-9-]+_[0-9a-f]{12}\.(parquet|json|summary|checkpoint|failure)")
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


class Folder:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.participants = root / "draws" / "participants"
        self.groups = root / "draws" / "groups"
        self.units = root / "state" / "units"
        self.runs = root / "state" / "runs"
        self.origin = root / "state" / "origin.json"

    def person_file(self, person: Person) -> Path:
        return self.participants / f"{_file_stem(person.participant, person.condition)}.parquet"

    def group_file(self, group: str, condition: str | None) -> Path:
        return self.groups / f"{_file_stem(group, condition)}.parquet"

    def unit_file(self, unit: Unit, suffix: str) -> Path:
        return self.units / f"{_file_stem(unit.name, unit.condition)}.{suffix}"

    def unit_files(self) -> set[Path]:
        """The files of all units, past and present. Anything that a user has put there is left out."""
        return {path for path in self._within_units("*") if _UNIT_FILE.fullmatch(path.name)}

    def unfinished_files(self) -> list[Path]:
        """What `atomic` was writing when a run was killed."""
        return self._within_units(".*.tmp")

    def _within_units(self, pattern: str) -> list[Path]:
        return [
            path for place in (self.participants, self.groups, self.units) for path in place.glob(pattern)
        ]

    def find(self, patterns: tuple[str, ...]) -> list[Path]:
        return [path for pattern in patterns for path in self.root.glob(pattern)]

    def remove(self, patterns: tuple[str, ...]) -> None:
        for path in self.find(patterns):
            path.unlink(missing_ok=True)

    def read_origin(self) -> dict[str, Any] | None:
        """The spec and the package versions behind the folder's results."""
        origin = read_json(self.origin)
        if origin is not None and origin["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{self.root} holds results in format {origin['format_version']}, from a later cartsfit:"
                " upgrade cartsfit, or choose another 'output'"
            )
        return origin

    def read_record(self, unit: Unit) -> Record | None:
        """The unit's record, if the draws that it lists are all there."""
        fields = read_json(self.unit_file(unit, "json"))
        if fields is None or any(_size(self.root / name) != size for name, size in fields["sizes"].items()):
            return None
        return Record(**{**fields, "stamp": Stamp(**fields["stamp"])})

    def write_record(self, unit: Unit, record: Record) -> None:
        write_json(self.unit_file(unit, "json"), asdict(record))

    def read_checkpoint(self, unit: Unit, *, with_state: bool = False) -> Checkpoint | None:
        try:
            with self.unit_file(unit, "checkpoint").open("rb") as file:
                header = json.loads(file.readline())
                state = file.read() if with_state else b""
                whole = file.seek(0, 2) == header["size"] + _HEADER_BYTES
        except (FileNotFoundError, ValueError):
            return None
        stamp = Stamp(**header["stamp"])
        return Checkpoint(stamp, header["seconds"], header["progress"], state) if whole else None

    def write_checkpoint(self, unit: Unit, checkpoint: Checkpoint) -> None:
        header = {
            "stamp": asdict(checkpoint.stamp),
            "seconds": checkpoint.seconds,
            "progress": checkpoint.progress,
            "size": len(checkpoint.state),
        }
        with atomic(self.unit_file(unit, "checkpoint")) as path, path.open("wb") as file:
            file.write(json.dumps(header).encode().ljust(_HEADER_BYTES - 1) + b"\n")
            file.write(checkpoint.state)

    def read_failure(self, unit: Unit) -> str | None:
        """Why the unit's last run failed, if it did."""
        failure = read_json(self.unit_file(unit, "failure"))
        return None if failure is None else failure["message"]

    def write_failure(self, unit: Unit, message: str, traceback: str) -> None:
        write_json(self.unit_file(unit, "failure"), {"message": message, "traceback": traceback.splitlines()})


def read_json(path: Path) -> Any:
    """A file's content, or None if it is missing or was cut short, as by an interrupted copy."""
    try:
        return json.loads(path.read_bytes())
    except (FileNotFoundError, ValueError):
        return None


def write_json(path: Path, content: object) -> None:
    with atomic(path) as temporary:
        temporary.write_text(json.dumps(content, indent=1) + "\n")


def _size(path: Path) -> int | None:
    try:
        return path.stat().st_size
    except FileNotFoundError:
        return None


def _file_stem(name: str, condition: str | None) -> str:
    """Readable, harmless in any shell or file system, and different for different labels."""
    letters = unicodedata.normalize("NFKD", f"{name} {condition or ''}").encode("ascii", "ignore").decode()
    readable = "-".join(re.findall("[A-Za-z0-9]+", letters))[:40]
    # Parquet readers pass over names that start with an underscore.
    return f"{readable or 'unit'}_{digest([name, condition])[:12]}"
