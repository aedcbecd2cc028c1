"""From a likelihood with two peaks to the manifest, the summary and the report."""

import numpy as np
import pandas as pd
import pytest

from cartsfit.analyses.outputs import write_outputs
from cartsfit.analyses.unit_rows import unit_summary
from cartsfit.fitting.run import UnitRun
from cartsfit.fitting.study import load_study
from cartsfit.report.overview import convergence
from cartsfit.report.results import Results
from cartsfit.store.results import Store
from tests.batch.planted import clear, simulate, write_spec


def test_modes_are_found_weighed_and_reported(tmp_path):
    fixed = {"rho": 0.3, "lambda": 3.4, "gamma": 1.5, "tau": 0.13, "w": 0.5, "kappa": 1.25}
    keys = {"model": "tcm", "options": {"deadline": 2.5}}
    simulate(write_spec(tmp_path, **keys, simulate={"blocks": 1, "groups": {"all": 1}}))
    parameters = {name: {"fixed": value} for name, value in fixed.items()} | {
        "nu": {"prior": "uniform(0, 5)"}
    }
    study = load_study(
        write_spec(tmp_path, **keys, pooling="none", parameters=parameters, sampler={"stop_early": True})
    )

    def two_peaks(people, values, wanted):
        nu = values[:, study.names.index("nu")]
        return np.logaddexp(np.log(0.7) - 200 * (nu - 1) ** 2, np.log(0.3) - 200 * (nu - 3) ** 2)

    store, run = Store(study), UnitRun(study)
    run.target.likelihood = run.target.rough.likelihood = two_peaks
    run.target.thinned = run.target.rough.thinned = lambda stride: run.target
    run.state.chains._from_the_start(run.target, trusted=True)
    while not run.finished:
        run.advance(1)
    clear(store, store.units, False, print)
    store.save_result(store.units[0], run.result(), unit_summary(study, run.result()), 0.0)
    store.refresh()
    write_outputs(store, 1)

    (unit,) = store.files.read_manifest()["units"]
    assert unit["converged"]
    assert [mode["weight"] for mode in unit["modes"]] == pytest.approx([0.7, 0.3], abs=0.05)
    assert [mode["medians"] for mode in unit["modes"]] == [
        pytest.approx({"nu": at}, abs=0.02) for at in (1, 3)
    ]
    summary = pd.read_parquet(store.folder / "summary.parquet")
    assert set(summary.query("spans_modes")["parameter"]) == {"nu"}
    *_, sentence, table = convergence(Results(store)).parts
    assert "1 posterior has several modes" in sentence
    assert table.cells["Medians that tell it apart"].str.startswith("nu ").all()
