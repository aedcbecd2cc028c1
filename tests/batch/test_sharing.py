"""Runs that share a folder where locks are absent, or known only to one machine."""

import errno
import fcntl
import json
import socket
import time

import pytest

from cartsfit.errors import RunError
from cartsfit.fitting.units import Shard
from cartsfit.store.claims import claim_folder, running_units
from cartsfit.store.clearing import clear
from cartsfit.store.folder import Folder
from cartsfit.store.results import Store


@pytest.fixture
def no_locks(monkeypatch):
    def flock(handle, operation):
        raise OSError(errno.ENOSYS, "Function not implemented")

    monkeypatch.setattr(fcntl, "flock", flock)


def test_without_locks_a_fit_runs_and_a_rival_is_still_refused(project, reference, no_locks):
    with claim_folder(Folder(project.output), "fit"):
        assert "another run is using" in project.fit(status=1).stderr
    project.fit("-j1")
    assert project.draws() == reference.draws()


def test_a_run_on_another_machine_counts_until_it_falls_silent(tmp_path, monkeypatch):
    folder = Folder(tmp_path)
    monkeypatch.setattr(fcntl, "flock", lambda handle, operation: None)  # its lock is not seen here
    with claim_folder(folder, "shard-0-of-2", "plan") as claim:
        claim.report({"p1": 0.5})
        monkeypatch.setattr(socket, "gethostname", lambda: "another")
        assert running_units(folder) == {"p1": 0.5}
        with claim_folder(folder, "shard-1-of-2", "plan"):
            pass
        with pytest.raises(RunError, match="shard-0-of-2"), claim_folder(folder, "fit"):
            pass
        claim.path.write_text(json.dumps(json.loads(claim.path.read_text()) | {"time": time.time() - 61}))
        with claim_folder(folder, "fit"):
            assert running_units(folder) == {}


def test_a_shard_removes_nothing_that_another_is_writing(project):
    project.fit("--shard=0/2", "-j1")
    # As in the middle of saving: draws with no record yet, and a temporary file.
    next(project.output.glob("state/units/p3_*.json")).unlink()
    (project.output / "draws" / "participants" / f".{'a' * 32}.tmp").touch()
    before = set(project.output.rglob("*"))
    store = Store(project.study())
    clear(store, Shard(1, 2).select(store.units), True, print)
    assert set(project.output.rglob("*")) == before
    project.fit("-j1")
    assert not list(project.output.rglob("*.tmp"))


def test_status_opens_nothing_for_writing(tmp_path, monkeypatch):
    """So another user can ask for it."""
    folder, modes, flock = Folder(tmp_path), [], fcntl.flock
    with claim_folder(folder, "fit") as claim:
        claim.report({"p1": 0.5})
        dead = claim.path.with_name("summarize.lock")
        dead.touch()
        monkeypatch.setattr(fcntl, "flock", lambda file, how: modes.append(file.mode) or flock(file, how))
        assert running_units(folder) == {"p1": 0.5}
        assert set(modes) == {"r"} and dead.exists()
