"""Whichever width of lanes this machine uses, the other continues a fit to the same draws."""

import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from llvmlite import binding
from threadpoolctl import threadpool_limits

from cartsfit.api import THREAD_VARIABLES
from cartsfit.fitting.run import UnitRun
from cartsfit.fitting.study import load_study
from cartsfit.lanes import WIDTH
from cartsfit.sampler.threads import Threads
from cartsfit.spec.loading import load_spec
from tests.cli.samples import CAR

# 20 chains would fill 24 narrow lanes, or 32 wide ones.
SETS = [
    "sampler={chains: 20, iterations: 24, burn_in: 12, max_iterations: 24}",
    "data.exclude={group: older, block: [2, 3, 4]}",
]
CONTINUE = """
import pickle, sys
from cartsfit.fitting.run import UnitRun
from cartsfit.lanes import WIDTH
width, study, checkpoints = pickle.load(sys.stdin.buffer)
assert WIDTH != width
runs = [UnitRun(study, checkpoint) for checkpoint in checkpoints]
for run in runs:
    while not run.finished:
        run.advance(1)
pickle.dump([run.result().draws["a"] for run in runs], sys.stdout.buffer)
"""


@pytest.mark.skipif(not binding.get_process_triple().startswith("x86_64"), reason="only x86 has two widths")
def test_the_other_width_gives_the_same_draws_from_the_start_or_from_a_checkpoint():
    # LLVM heeds the last mention of a feature, so AVX-512 is never really used.
    features = binding.get_host_cpu_features().flatten().replace("+avx512", "-avx512")
    other = features if WIDTH == 16 else f"+avx512f,{features}"
    study = load_study(load_spec(CAR, SETS))
    run, checkpoints = UnitRun(study), [None]
    with threadpool_limits(1):  # as in every fit: BLAS's sums round according to its threads
        while not run.finished:
            run._step(Threads(1))
            if run.state.chains.iteration in (5, 15):
                checkpoints.append(run.checkpoint())
    continued = subprocess.run(
        [sys.executable, "-c", CONTINUE],
        input=pickle.dumps((WIDTH, study, checkpoints)),
        env=os.environ | dict.fromkeys(THREAD_VARIABLES, "1") | {"NUMBA_CPU_FEATURES": other},
        stdout=subprocess.PIPE,
        check=True,
    )
    np.testing.assert_allclose(pickle.loads(continued.stdout), [run.result().draws["a"]] * 3, atol=1e-6)
