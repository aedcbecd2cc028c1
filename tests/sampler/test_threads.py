"""However the work is shared out, the results are the same."""

import threading

import numpy as np
import pytest

from cartsfit.fitting import density
from cartsfit.fitting.run import UnitRun
from cartsfit.sampler.threads import Threads, spare
from tests.batch.test_posteriors import simulated
from tests.cli.samples import SWITCHING


@pytest.mark.parametrize(
    ("count", "rows", "spares"), [(1, 80, [1]), (2, 7, [2]), (6, 80, [2] * 3), (64, 80, [16] * 4)]
)
def test_threads_that_have_no_rows_are_spare_and_all_run_at_once(count, rows, spares):
    everyone = threading.Barrier(sum(spares), timeout=60)

    def work(_):
        return len(spare().map(lambda _: everyone.wait(), range(spare().count)))

    with Threads(count) as threads:
        assert threads.share(work, rows) == spares
    assert spare().count == 1


@pytest.mark.parametrize("people", [1, 9])
def test_draws_do_not_depend_on_the_threads(people, monkeypatch):
    monkeypatch.setattr(density, "_LEAST_SECONDS", 1e-9)
    settings = "sampler={chains: 40, iterations: 36, burn_in: 12, max_iterations: 36, thin: 3}"
    study = simulated(SWITCHING, settings, people=people, length=3)

    def draws(count):
        run = UnitRun(study)
        with Threads(count) as threads:
            while not run.finished:
                run._step(threads)
        return np.array(list(run.result().draws.values()))

    np.testing.assert_array_equal(draws(1), draws(6))
