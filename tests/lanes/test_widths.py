"""Whichever width of lanes this machine uses, the other gives the same fit."""

import os
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
from llvmlite import binding

from cartsfit.lanes import WIDTH
from tests.cli.samples import CAR, run

SETS = {
    "sampler": "{chains: 20, iterations: 24, burn_in: 12, max_iterations: 24}",
    "data.exclude": "{group: older, block: [2, 3, 4]}",
}


@pytest.mark.skipif(not binding.get_process_triple().startswith("x86_64"), reason="only x86 has two widths")
def test_the_other_width_gives_the_same_draws(tmp_path):
    # LLVM heeds the last mention of a feature, so AVX-512 is never really used.
    features = binding.get_host_cpu_features().flatten().replace("+avx512", "-avx512")
    other = features if WIDTH == 16 else f"+avx512f,{features}"
    arguments = [
        "fit",
        str(CAR),
        "--allow-unconverged",
        *(f"--set={key}={value}" for key, value in SETS.items()),
    ]
    program = (
        f"import cartsfit.lanes, cartsfit.cli.main as cli; assert cartsfit.lanes.WIDTH != {WIDTH}; cli.main()"
    )
    subprocess.run(
        [sys.executable, "-c", program, *arguments, f"--set=output={tmp_path / 'other'}"],
        env=os.environ | {"NUMBA_CPU_FEATURES": other},
        check=True,
    )
    run(*arguments, output=tmp_path / "own")
    theirs, ours = (pl.read_parquet(tmp_path / name / "draws/groups")["a_mu"] for name in ("other", "own"))
    np.testing.assert_allclose(theirs, ours, atol=1e-6)
