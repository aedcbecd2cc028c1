"""The one way to write or remove a file in a results folder, which may also hold files of the user's.

Each file that we write has a receipt of its own in state/written, so shards need no lock. A receipt is
written before its file and removed after it, so a kill never leaves a file of ours without one.
"""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from cartsfit.errors import InputError
from cartsfit.files import atomic, read_json, write_json
from cartsfit.store.identity import digest
from cartsfit.store.recognition import is_recognisable

_PRIVATE = re.compile(r"(state|draws)/")  # nobody edits these, so whatever has changed there is damage
_END_BYTES = 64


class OwnFiles:
    """A name is a path, absolute or within the folder."""

    def __init__(self, root: Path) -> None:
        self.root = root.absolute()
        self.receipts = self.root / "state" / "written"

    def name_of(self, name: str | Path) -> str:
        return (self.root / name).relative_to(self.root).as_posix()

    def _receipt(self, name: str) -> Path:
        return self.receipts / digest(name)[:24]

    def owns(self, name: str | Path) -> bool:
        """Whether this is a file that we wrote. It may be damaged, but is neither edited nor replaced."""
        path = self.root / name
        try:
            return path.is_file() and not path.is_symlink() and self._is_as_written(self.name_of(name))
        except FileNotFoundError:  # another shard has just removed it
            return False

    def _is_as_written(self, name: str) -> bool:
        receipt = self._receipt(name)
        if _PRIVATE.match(name) and receipt.exists():
            return True
        try:
            size, head, tail = read_json(receipt)
        except TypeError, ValueError:  # there is none
            return is_recognisable(self.root, name)
        size_now, head_now, tail_now = _outline(self.root / name)
        cut_short = size_now < size and head.startswith(head_now) and tail_now != tail
        return size_now == size or cut_short

    def require_free(self, *names: str | Path) -> None:
        """Refuse, before the work, names that a file of the user's has taken."""
        for name in names:
            path = self.root / name
            # Before and after, since another shard may add or remove it meanwhile.
            if os.path.lexists(path) and not self.owns(name) and os.path.lexists(path):
                raise InputError(
                    f"{path} is in the way, and cartsfit did not write it or it was edited since:"
                    " move it, or choose another 'output'"
                )

    @contextmanager
    def writing(self, name: str | Path) -> Iterator[Path]:
        """Give a temporary path that becomes the file if the block succeeds."""
        name = self.name_of(name)
        path, receipt = self.root / name, self._receipt(name)
        self.require_free(name)
        with atomic(path) as temporary:
            yield temporary
            self.require_free(name)
            self.receipts.mkdir(parents=True, exist_ok=True)
            if not _PRIVATE.match(name):
                path.unlink(missing_ok=True)  # the old file must not outlive its receipt
                write_json(receipt, _outline(temporary))
            elif not receipt.exists():
                receipt.touch()

    def find(self, *patterns: str) -> list[Path]:
        """Our files among those that match."""
        return [path for pattern in patterns for path in sorted(self.root.glob(pattern)) if self.owns(path)]

    def remove(self, names: Iterable[str | Path]) -> None:
        """Remove those that are ours, in this order."""
        for name in [self.name_of(name) for name in names if self.owns(name)]:
            (self.root / name).unlink(missing_ok=True)
            self._receipt(name).unlink(missing_ok=True)


def _outline(path: Path) -> tuple[int, str, str]:
    """A file's size, its start and its end."""
    with path.open("rb") as file:
        head, size = file.read(_END_BYTES), file.seek(0, os.SEEK_END)
        file.seek(max(size - 4, 0))
        return size, head.hex(), file.read().hex()
