"""Tasks on all cores whose results are wanted in order, so that the output never depends on timing."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from cartsfit.errors import RunError
from cartsfit.execution.progress import Bar
from cartsfit.execution.workers import Channel, Failure, run_tasks


def in_order[Task, Result](
    work: Callable[[Task, Channel], Result],
    tasks: Sequence[Task],
    jobs: int | None,
    name: Callable[[Task], str],
) -> Iterator[Result]:
    """Yield each task's result, under a progress bar. A failure ends them all, and its task is `name`d."""
    places = {id(task): index for index, task in enumerate(tasks)}
    early: dict[int, Any] = {}
    due = 0
    with Bar(total=len(tasks)) as bar:
        for task, outcome in run_tasks(work, tasks, jobs):
            if isinstance(outcome, Failure):
                raise RunError(f"{name(task)} failed: {outcome.message}")
            early[places[id(task)]] = outcome
            bar.update()
            while due in early:
                yield early.pop(due)
                due += 1


def in_threads[Task, Result](
    work: Callable[[Task], Result], parts: Sequence[Task], channel: Channel
) -> list[Result]:
    """A task's parts, on the cores that no other task needs: all of them, for a lone person."""
    if channel.threads == 1:
        return list(map(work, parts))
    with ThreadPoolExecutor(channel.threads) as pool:
        return list(pool.map(work, parts))
