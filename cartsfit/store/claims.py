"""Which runs are at work in an output folder. Only shards of one and the same plan may share it."""

import os
import re
import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from cartsfit.errors import RunError
from cartsfit.files import locked, read_json, write_json
from cartsfit.store.folder import Folder

_RUN = re.compile(r"fit|summarize|shard-\d+-of-\d+")
_REPORT_SECONDS = 5
_SILENT_SECONDS = 60  # after which a run on another machine is taken for dead, unless it holds its lock


class Claim:
    """One run's notice to others: who it is, and how far its units are."""

    def __init__(self, path: Path, plan: str | None) -> None:
        self.path = path
        self.notice = {"name": path.stem, "host": socket.gethostname(), "pid": os.getpid(), "plan": plan}
        self._running: set[str] | None = None
        self._reported = 0.0

    def report(self, running: dict[str, float]) -> None:
        if set(running) != self._running or time.monotonic() > self._reported + _REPORT_SECONDS:
            write_json(self.path, {**self.notice, "time": time.time(), "running": running})
            self._running, self._reported = set(running), time.monotonic()


@contextmanager
def claim_folder(folder: Folder, name: str, plan: str | None = None) -> Iterator[Claim]:
    """Enter the folder as the run `name`. Runs with equal plans may work side by side."""
    lock = _runs(folder) / f"{name}.lock"
    claim, door = Claim(lock.with_suffix(".json"), plan), _runs(folder) / "door"
    with ExitStack() as held:
        with locked(door):
            for other_lock, other in _notices(folder).items():
                if other is None:
                    _withdraw(other_lock)
                elif plan is None or other["plan"] != plan or other["name"] == name:
                    raise RunError(
                        f"another run is using {folder.root} ({other['name']}, process {other['pid']} on"
                        f" {other['host']}): wait for it, or choose another 'output'. A run that was killed"
                        " on another machine counts for a minute"
                    )
            claim.report({})
            held.enter_context(locked(lock))
        try:
            yield claim
        finally:
            with locked(door):
                _withdraw(lock)
                held.close()


def running_units(folder: Folder) -> dict[str, float]:
    """The progress of every unit that is being fitted now, by label. It only reads the folder."""
    notices = filter(None, _notices(folder).values())
    return {label: share for notice in notices for label, share in notice["running"].items()}


def _runs(folder: Folder) -> Path:
    return folder.root / "state" / "runs"


def _notices(folder: Folder) -> dict[Path, dict[str, Any] | None]:
    """By lock, with None for a run that has died."""
    return {lock: _live_notice(lock) for lock in _runs(folder).glob("*.lock") if _RUN.fullmatch(lock.stem)}


def _live_notice(lock: Path) -> dict[str, Any] | None:
    unknown: dict[str, Any] = {
        "name": lock.stem,
        "host": "?",
        "pid": "?",
        "plan": None,
        "time": 0,
        "running": {},
    }
    notice = unknown | (read_json(lock.with_suffix(".json")) or {})
    try:
        with locked(lock, shared=True, wait=False) as has_locks:
            # A lock may be known only to the machine that holds it.
            if notice["host"] != socket.gethostname():
                return notice if time.time() < notice["time"] + _SILENT_SECONDS else None
            return notice if not has_locks and _exists(notice["pid"]) else None
    except BlockingIOError:
        return notice
    except FileNotFoundError:
        return None


def _exists(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _withdraw(lock: Path) -> None:
    lock.unlink(missing_ok=True)
    lock.with_suffix(".json").unlink(missing_ok=True)
