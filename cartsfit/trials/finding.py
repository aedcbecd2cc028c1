"""`data.path` to files: one file, a folder, a glob, or a pattern such as raw/{participant}.csv."""

import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from cartsfit.errors import InputError
from cartsfit.spec.validation import suggest

PARQUET_SUFFIXES = (".parquet", ".parq", ".pq")
_TEXT_SUFFIXES = (".csv", ".tsv")
_PLACEHOLDER = re.compile(r"\{([A-Za-z_]\w*)\}")
_PATTERN_TOKEN = re.compile(rf"{_PLACEHOLDER.pattern}|\*\*/|\[!?[^\]]+\]|.", re.DOTALL)

Found = dict[Path, dict[str, str]]  # by file: the columns that its path gives


def find_files(path: Path, key: str) -> Found:
    """The files that `path` names, in sorted order. `key` says where the user wrote it."""
    if path.is_dir():
        return _in_folder(path, key)
    if path.exists():
        return {path: {}}
    # Brackets in the name of a folder that exists are no pattern.
    root = next(folder for folder in path.parents if folder.exists())
    pattern = path.relative_to(root).as_posix()
    if found := dict(_matching(root, pattern, key)):
        return found
    if re.search(r"[*?\[{]", pattern):
        raise InputError(f"{key}: no file matches {path}")
    names = [entry.name for entry in root.iterdir()] if root.is_dir() else []
    hint = " (write paths with /)" if "\\" in pattern else suggest(pattern.partition("/")[0], names)
    raise InputError(f"{key}: there is no file {path}{hint}")


def _in_folder(folder: Path, key: str) -> Found:
    files = [path for path in sorted(folder.rglob("*")) if _is_data(path, folder)]
    for suffixes in (PARQUET_SUFFIXES, _TEXT_SUFFIXES):
        if tables := [path for path in files if path.suffix.lower() in suffixes]:
            return {path: _partitions(path, folder) for path in tables}
    raise InputError(f"{key}: the folder {folder} holds no Parquet, CSV or TSV file")


def _matching(root: Path, pattern: str, key: str) -> Iterator[tuple[Path, dict[str, str]]]:
    wildcards = re.sub(r"(?<!\*)\*\*(?=/)|\*+", lambda run: run[0][:2], _PLACEHOLDER.sub("?*", pattern))
    try:
        candidates = sorted(root.glob(wildcards.replace("?**", "?*")))
        expression = _expression(pattern)
    except (ValueError, re.error) as error:
        raise InputError(f"{key}: {pattern!r} is not a valid pattern: {error}") from None
    for path in candidates:
        match = expression.fullmatch(path.relative_to(root).as_posix())
        if match and _is_data(path, root):
            yield path, _partitions(path, root) | match.groupdict()


def _expression(pattern: str) -> re.Pattern[str]:
    wildcards = {"**/": "(?:.*/)?", "*": "[^/]*", "?": "[^/]"}
    seen: set[str] = set()

    def translate(token: re.Match[str]) -> str:
        if name := token[1]:
            repeated = name in seen
            seen.add(name)
            return f"(?P={name})" if repeated else f"(?P<{name}>[^/]+)"
        if len(token[0]) > 1 and token[0].startswith("["):
            return token[0].replace("[!", "[^")
        return wildcards.get(token[0], re.escape(token[0]))

    return re.compile(_PATTERN_TOKEN.sub(translate, pattern), re.DOTALL)


def _is_data(path: Path, root: Path) -> bool:
    """Not hidden, nor a lock file of Excel's or a folder that an archiver or Spark added."""
    litter = (".", "~$", "__MACOSX", "_temporary")
    return path.is_file() and not any(part.startswith(litter) for part in path.relative_to(root).parts)


def _partitions(path: Path, root: Path) -> dict[str, str]:
    """The columns of a partitioned dataset, from folders named column=value."""
    pairs = (part.partition("=") for part in path.relative_to(root).parts[:-1])
    return {
        unquote(name): unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "")
        for name, equals, value in pairs
        if equals
    }
