import warnings

import pytest

import cartsfit
from tests.api.studies import SPEC, trials


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(autouse=True)
def short_runs_are_no_news():
    warnings.simplefilter("ignore", cartsfit.ConvergenceWarning)


@pytest.fixture(scope="session")
def fit(tmp_path_factory):
    """Two groups of two, from a table in memory."""
    with pytest.warns(cartsfit.ConvergenceWarning):
        return cartsfit.fit(SPEC | {"output": tmp_path_factory.mktemp("api") / "free"}, trials(), jobs=1)
