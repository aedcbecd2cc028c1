"""One progress bar for a whole fit, weighted by the units' cost."""

import sys
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from tqdm import tqdm

from cartsfit.fitting.units import Unit

_LOG_SECONDS = 60


class Bar(tqdm):  # type: ignore[type-arg]
    monitor_interval = 0  # no background thread in a process that forks
    _lock = threading.RLock()  # tqdm's own lock would fix the program's start method

    def __init__(self, **options: Any) -> None:
        """Shown on a terminal and in a notebook, whose output is no terminal."""
        super().__init__(disable=False if "ipykernel" in sys.modules else None, leave=False, **options)


class Progress:
    """A bar on a terminal; elsewhere, as in a SLURM log, one line a minute."""

    def __init__(self, shares: Mapping[Unit, float], say: Callable[[str], None]) -> None:
        """`shares` says how far each unit's checkpoint has got."""
        self.shares, self.say = dict(shares), say
        self.ended = 0
        self.total = sum(unit.cost for unit in shares)
        self.position = sum(unit.cost * share for unit, share in shares.items()) / self.total
        self.logged = time.monotonic()
        self.bar = Bar(
            total=1.0,
            initial=min(self.position, 1.0),
            miniters=0,
            smoothing=0,
            bar_format="{percentage:3.0f}%|{bar}| {elapsed} gone, {remaining} left{postfix}",
        )

    def show(self, running: Mapping[Unit, float]) -> None:
        # A unit that has not reported yet keeps its checkpoint's share.
        for unit, share in running.items():
            if share > 0:
                self.position += (share - self.shares[unit]) * unit.cost / self.total
                self.shares[unit] = share
        count = f"{self.ended:,} of {len(self.shares):,} units"
        if not self.bar.disable:
            self.bar.set_postfix_str(count, refresh=False)
            self.bar.update(min(self.position, 1.0) - self.bar.n)
        elif time.monotonic() > self.logged + _LOG_SECONDS:
            self.say(f"{self.position:.0%} done, {count}")
            self.logged = time.monotonic()

    def end(self, unit: Unit) -> None:
        self.ended += 1
        self.show({unit: 1.0})

    def note(self, text: str) -> None:
        self.bar.clear()
        self.say(text)

    def close(self) -> None:
        self.bar.close()
