"""Which runs are at work in an output folder. Only shards of one and the same plan may share it."""

import os
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from cartsfit.errors import RunError
from cartsfit.files import locked, read_json, write_json
from cartsfit.store.folder import Folder

_REPORT_SECONDS = 5


class Claim:
    """One run's notice to others: who it is, and how far its units are."""

    def __init__(self, path: Path, plan: str | None) -> None:
        self.path = path
        self.notice = {"name": path.stem, "host": socket.gethostname(), "pid": os.getpid(), "plan": plan}
        self._running: set[str] | None = None
        self._reported = 0.0

    def report(self, running: dict[str, float]) -> None:
        if set(running) != self._running or time.monotonic() > self._reported + _REPORT_SECONDS:
            write_json(self.path, {**self.notice, "running": running})
            self._running, self._reported = set(running), time.monotonic()


@contextmanager
def claim_folder(
    folder: Folder, name: str, plan: str | None = None, when_alone: Callable[[], None] = lambda: None
) -> Iterator[Claim]:
    """Enter the folder as the run `name`. Runs with equal plans may work side by side.

    `when_alone` is called if no other run is there, and none can enter until it returns.
    """
    claim = Claim(folder.root.joinpath("state", "runs") / f"{name}.json", plan)
    lock = claim.path.with_suffix(".lock")
    with ExitStack() as held:
        with _door(folder):
            other = read_json(claim.path) if _is_held(lock) else next(_notices(folder), None)
            if other is None:
                when_alone()
            elif plan is None or other["plan"] != plan or other["name"] == name:
                raise RunError(
                    f"another run is using {folder.root} ({other['name']}, process {other['pid']} on"
                    f" {other['host']}): wait for it, or choose another 'output'"
                )
            claim.report({})
            held.enter_context(locked(lock))
        try:
            yield claim
        finally:
            with _door(folder):
                _withdraw(lock)
                held.close()


def running_units(folder: Folder) -> dict[str, float]:
    """The progress of every unit that is being fitted now, by label."""
    if not any(folder.root.joinpath("state", "runs").glob("*.lock")):
        return {}  # without taking a lock, since the folder may be read-only
    with _door(folder):
        return {label: share for notice in _notices(folder) for label, share in notice["running"].items()}


def _door(folder: Folder) -> Any:
    """Trying a lock takes it for a moment, so runs look at each other's locks one at a time."""
    return locked(folder.root.joinpath("state", "runs") / "door")


def _notices(folder: Folder) -> Iterator[dict[str, Any]]:
    for lock in folder.root.joinpath("state", "runs").glob("*.lock"):
        if _is_held(lock):
            yield read_json(lock.with_suffix(".json"))
        else:
            _withdraw(lock)


def _is_held(lock: Path) -> bool:
    try:
        with locked(lock, wait=False):
            return False
    except BlockingIOError:
        return True


def _withdraw(lock: Path) -> None:
    lock.unlink(missing_ok=True)
    lock.with_suffix(".json").unlink(missing_ok=True)
