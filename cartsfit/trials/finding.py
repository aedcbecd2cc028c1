"""`data.path` to files: one file, a folder, a glob, or a pattern such as raw/{participant}.csv."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import unquote

from cartsfit.errors import InputError
from cartsfit.spec.validation import suggest
from cartsfit.trials.formats import COMPRESSIONS, FORMATS, OTHER_FORMATS, format_of, uncompressed
from cartsfit.trials.records import about, some_of

_PATTERN_TOKEN = re.compile(r"\{([A-Za-z_]\w*)\}|\*\*/|\[!?[^\]]+\]|.", re.DOTALL)
_LITTER = (".", "~$", "__MACOSX", "_temporary")  # hidden, Excel's locks, and what archivers and Spark add
# What cartsfit writes in a results folder. With `output: .`, the data lie beside these.
_RESULTS = re.compile(
    r"draws|state|derived|manifest\.json|(summary(\.partial)?|contrasts|effects|correlations|people|comparison"
    r"|sensitivity|recovery\w*|(prior_)?predictions[\w-]*)\.parquet"
)

Found = dict[Path, dict[str, str]]  # by file: the columns that its path gives


def find_files(path: Path, key: str, beside: Path | None = None, notes: list[str] | None = None) -> Found:
    """The files that `path` names, in sorted order, without the table `beside` them.

    `key` says where the user wrote the path. `notes` hears of data files that are passed over.
    """
    if path.is_file():
        return {path: {}}
    with about(key):
        # Brackets in the name of a folder that exists are no pattern.
        root = next(folder for folder in (path, *path.parents) if folder.exists())
        if not root.is_dir():
            raise InputError(f"{root} is not a folder or an ordinary file")
        pattern = "**" if root == path else path.relative_to(root).as_posix()
        pattern += "/*" if pattern.split("/")[-1] == "**" else ""
        files = list(_walk(root, pattern.split("/"), ()))
        if beside and beside.is_file():
            files = [file for file in files if file.name != beside.name or not file.samefile(beside)]
        found = (
            _tables(files, root)
            if root == path
            else _matching(list(filter(Path.is_file, files)), root, pattern)
        )
        if not found:
            raise InputError(_nothing_found(path, root, files))
        _refuse_repeats(found)
    if notes is not None and (unread := _unread(files, found)):
        notes.append(f"{key} passes over {some_of([str(file.relative_to(root)) for file in unread])}.")
    return found


def _walk(folder: Path, steps: Sequence[str], above: tuple[Path, ...]) -> Iterator[Path]:
    """What lies where the pattern's `steps` can end. Links are followed, but not in circles."""
    if (real := folder.resolve()) in above:
        return
    try:
        entries = sorted(folder.iterdir())
        has_results = (folder / "state" / "origin.json").exists() or (folder / "state" / "written").exists()
    except OSError as error:
        raise InputError(f"cannot list {folder}: {error.strerror}") from None
    deep, step = steps[0] == "**", _expression(steps[0])
    for entry in entries:
        if entry.name.startswith(_LITTER) or (has_results and _RESULTS.fullmatch(entry.name)):
            continue
        if entry.is_file():
            yield from [entry] if deep or len(steps) == 1 else []
        elif deep or step.fullmatch(entry.name):
            if not entry.exists():
                raise InputError(f"{entry} is a link to {entry.readlink()}, which is not there")
            if entry.is_dir() and (deep or len(steps) > 1):
                yield from _walk(entry, steps if deep else steps[1:], (*above, real))
            elif entry.is_dir():
                yield entry


def _tables(files: list[Path], root: Path) -> Found:
    tables = _without_copies([file for file in files if format_of(file)])
    by_format = [alike for name in FORMATS if (alike := [file for file in tables if format_of(file) == name])]
    if len(by_format) > 1:
        fewest, *_, most = sorted(by_format, key=len)
        raise InputError(
            f"{root} holds {some_of([str(file.relative_to(root)) for file in fewest])} among"
            f" {format_of(most[0])} files. Save all the trials in one format, or choose files by a pattern,"
            f" as in {root / '**' / '*'}{uncompressed(most[0]).suffix}"
        )
    return {file: _partitions(file, root) for file in tables}


def _matching(files: list[Path], root: Path, pattern: str) -> Found:
    expression = _expression(pattern)
    matches = {
        file: match for file in files if (match := expression.fullmatch(file.relative_to(root).as_posix()))
    }
    return {
        file: _partitions(file, root) | matches[file].groupdict() for file in _without_copies(list(matches))
    }


def _without_copies(files: list[Path]) -> list[Path]:
    """Of s1.parquet, s1.csv and s1.csv.gz, only the first is read."""

    def rank(file: Path) -> tuple[int, bool]:
        return [*FORMATS, None].index(format_of(file)), file != uncompressed(file)

    best = {_stem(file): rank(file) for file in sorted(files, key=rank, reverse=True)}
    return [file for file in files if not format_of(file) or rank(file) == best[_stem(file)]]


def _stem(file: Path) -> Path:
    return uncompressed(file).with_suffix("")


def _unread(files: list[Path], found: Found) -> list[Path]:
    """What may hold trials. BIDS and PsychoPy put files of their own beside each table, under its name."""
    stems = set(map(_stem, found))

    def may_hold_trials(file: Path) -> bool:
        is_data = format_of(file, OTHER_FORMATS) or file.suffix.lower() in (".txt", ".dat") or file.is_dir()
        return bool(format_of(file) or (is_data and _stem(file) not in stems))

    return [
        file for file in files if file not in found and file.stem != "participants" and may_hold_trials(file)
    ]


def _refuse_repeats(found: Found) -> None:
    seen: dict[Path, Path] = {}
    for file in found:
        if (first := seen.setdefault(file.resolve(), file)) != file:
            raise InputError(f"{first} and {file} are links to one file, whose trials would count twice")


def _nothing_found(path: Path, root: Path, files: list[Path]) -> str:
    pattern = path.relative_to(root).as_posix()
    if root == path:
        held = f", only {some_of([file.name for file in files], most=3)}" if files else ""
        return f"the folder {root} holds no Parquet, CSV, TSV or xlsx file{held}"
    if _is_pattern(pattern):
        return f"no file matches {path}"
    names = [entry.name for entry in root.iterdir()]
    hint = " (write paths with /)" if "\\" in pattern else suggest(pattern.partition("/")[0], names)
    return f"there is no file {path}{hint}"


def _is_pattern(text: str) -> bool:
    return bool(re.search(r"[*?\[{]", text))


def _expression(pattern: str) -> re.Pattern[str]:
    """A table's ending may have any case, and a compression after it."""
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

    start, end = pattern, ""
    if _is_pattern(pattern) and format_of(Path(pattern)):
        plain = uncompressed(Path(pattern))
        start = str(plain).removesuffix(plain.suffix)
        end = f"(?i:{re.escape(plain.suffix)}(?:{'|'.join(map(re.escape, COMPRESSIONS))})?)"
    try:
        return re.compile(_PATTERN_TOKEN.sub(translate, start) + end, re.DOTALL)
    except re.error as error:
        raise InputError(f"{pattern!r} is not a valid pattern: {error}") from None


def _partitions(path: Path, root: Path) -> dict[str, str]:
    """The columns of a partitioned dataset, from folders named column=value."""
    pairs = (part.partition("=") for part in path.relative_to(root).parts[:-1])
    return {
        unquote(name): unquote(value).replace("__HIVE_DEFAULT_PARTITION__", "")
        for name, equals, value in pairs
        if equals
    }
