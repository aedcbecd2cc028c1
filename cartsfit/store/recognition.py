"""Knowing our files by name and content, where there are no receipts: in format 1, or if state/ is lost."""

import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from cartsfit.files import read_json
from cartsfit.store.names import DIGEST_KEY, MANIFEST, NAME_KEY, ORIGIN, file_stem

_UNIT_FILE = re.compile(r"state/units/[A-Za-z0-9-]+_[0-9a-f]{12}\.(json|summary|checkpoint|failure)")
_FIT_TABLE = re.compile(
    r"(summary(\.partial)?|contrasts|derived/(group_draws|ahead|practice_participants"
    r"|(medians|practice|activation)(_contrasts)?))\.parquet"
)
_LATER_TABLE = re.compile(r"(predictions(?:_by_([\w-]+))?|comparison|recovery(_cases)?)\.parquet")
_JSON_START = b'{\n "format_version": '
_STATE_BYTES = 1 << 22  # more than a record or a summary takes
_MARKS = {
    "report.html": b": cartsfit report</title>",
    "slurm/fit.sh": b"#!/bin/bash\n# Fits one shard in each task",
    "slurm/summarize.sh": b"#!/bin/bash\n# Writes the tables, or names the units",
    "slurm/submit.sh": b"#!/bin/bash\n# Submits the jobs and prints their ids",
}


def is_recognisable(root: Path, name: str) -> bool:
    path = root / name
    if name in (MANIFEST, ORIGIN):
        content = read_json(path)
        if content is None:  # cut short
            return (root / "state" / "units").is_dir() and _JSON_START.startswith(
                _start(path, len(_JSON_START))
            )
        keys = {"spec", "digest", "units"} if name == MANIFEST else {"settings", "data", "packages"}
        return isinstance(content, dict) and set(content) >= {"format_version", *keys}
    if name in _MARKS:
        return _MARKS[name] in _start(path, 1000)
    if path.parent == root / "figures":
        listing = path.with_name(".figures")
        listed = listing.read_bytes().split() if listing.is_file() else []
        return path == listing or (path.suffix in (".pdf", ".png") and path.stem.encode() in listed)
    return _is_table(root, name) if path.suffix == ".parquet" else _is_unit_file(root, name)


def _is_unit_file(root: Path, name: str) -> bool:
    """A user's renamed copy ends in the same digest as the unit's draws, but starts otherwise."""
    if not _UNIT_FILE.fullmatch(name):
        return False
    stem = Path(name).stem
    own = (f"draws/{kind}/{stem}.parquet" for kind in ("participants", "groups"))
    if any((root / draws).exists() and _is_table(root, draws) for draws in own):
        return True
    # Without draws beside it, it must be of format 1, which kept the checkpoints of people who had left.
    start = _start(root / name, _STATE_BYTES)
    if b'"checksum"' in start or NAME_KEY in start:
        return False
    namesakes = root.glob(f"draws/*/*{stem[-13:]}.parquet")
    return not any(_is_table(root, path.relative_to(root).as_posix()) for path in namesakes)


def _start(path: Path, size: int) -> bytes:
    with path.open("rb") as file:
        return file.read(size)


def _is_table(root: Path, name: str) -> bool:
    path = root / name
    try:
        with pq.ParquetFile(path) as file:
            return _is_named_for_its_content(file, name)
    except pa.ArrowException, OSError:
        if not (root / ORIGIN).exists():
            return False
        if name.startswith("draws/"):
            records = map(read_json, root.glob("state/units/*.json"))
            return any(isinstance(record, dict) and name in record.get("sizes", ()) for record in records)
        ours = _FIT_TABLE.fullmatch(name) or _LATER_TABLE.fullmatch(name)
        return bool(ours) and b"PAR1".startswith(_start(path, 4))


def _is_named_for_its_content(file: pq.ParquetFile, name: str) -> bool:
    columns, metadata = file.schema_arrow.names, file.schema_arrow.metadata or {}
    if NAME_KEY in metadata:
        return metadata[NAME_KEY] == name.encode()
    if name.startswith("draws/") and {"group", "chain", "draw", "converged"} <= set(columns):
        labels = [label for label in ("group", "participant", "condition") if label in columns]
        (row,) = file.read(labels, use_threads=False).slice(0, 1).to_pylist() or [{"group": ""}]
        kind = "participant" if "participant" in row else "group"
        return name == f"draws/{kind}s/{file_stem(row[kind], row.get('condition'))}.parquet"
    if later := _LATER_TABLE.fullmatch(name):
        by, known = later[2] or "group", "|".join(re.sub(r"\W", "-", column) for column in columns)
        return DIGEST_KEY in metadata and (
            len(by) == 100 or bool(re.fullmatch(f"(?i)(_({known}))+", f"_{by}"))
        )
    by_arrow = not metadata and file.metadata.created_by.startswith("parquet-cpp-arrow")
    return bool(_FIT_TABLE.fullmatch(name)) and by_arrow and "converged" in columns
