import sqlite3

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cartsfit.errors import InputError
from cartsfit.trials import Person, names_in, where

COLUMNS = {
    "trial": np.array([1.0, 2, 3, 4]),
    "rt": np.array([0.5, np.nan, 1.5, 0.2]),
    "ok": np.array([1, -1, 0, 1], np.int8),
    "kind": np.array([0, 1, -1, 1]),
    "key.side": np.array([1, 0, 0, 0]),
}
LEVELS = {"kind": ("new", "old"), "key.side": ("old", "x & y")}
PERSON = Person("007", "young", None, COLUMNS, LEVELS, np.array([0, 4]), np.ones(4, bool), np.arange(4))


@pytest.mark.parametrize(
    ("expression", "passing"),
    [
        ("trial > 1 & rt < 1 | trial == 1", [1, 4]),
        ("1 < trial <= 3 && !missing(rt)", [3]),
        ("kind != 'NEW'", [2, 4]),
        ("kind %in% [“old”] AND ~missing(ok)", [4]),
        ("trial not in (1, 2)", [3, 4]),
        ("ok", [1, 4]),
        ("ok == FALSE", [3]),
        ("kind == key.side", [2, 4]),
        ("`key.side` == 'x & y'", [1]),
        ("abs(trial - 3) % 2 == 1", [2, 4]),
        ("participant != 7 and group == 'young'", [1, 2, 3, 4]),
    ],
)
def test_which_trials_pass(expression, passing):
    assert COLUMNS["trial"][where(PERSON, expression)].tolist() == passing


def test_names():
    assert names_in("lambda > abs(`RT (ms)`) and x.y in ['z'] or 1e3 > lambda") == (
        "lambda",
        "RT (ms)",
        "x.y",
    )


@pytest.mark.parametrize(
    ("expression", "message"),
    [
        ("trial = 1", "equality is =="),
        ("trail > 1", "did you mean 'trial'"),
        ("kind == 'odl'", "'kind' is never 'odl'"),
        ("kind > 1", "holds labels"),
        ("trial", "a comparison is needed"),
        ("rt < 2000", "rt is in seconds"),
        ("print('x')", "calls 'print'"),
        ("9 ** 9 ** 9 > trial", "only comparisons"),
        ("trial[0] > 1", "only comparisons"),
    ],
)
def test_mistakes(expression, message):
    with pytest.raises(InputError) as caught:
        where(PERSON, expression)
    assert message in str(caught.value)


COMPARISONS = st.sampled_from(
    ["trial > 2", "rt <= 0.5", "ok", "rt * 2 != trial", "kind in ('old')", "kind != 'old'"]
)
CONDITIONS = st.recursive(
    COMPARISONS,
    lambda inner: (
        st.builds("not {}".format, inner)
        | st.builds("({})".format, inner)
        | st.builds("{} {} {}".format, inner, st.sampled_from(["and", "or"]), inner)
    ),
)


@settings(max_examples=200)
@given(CONDITIONS)
def test_empty_cells_behave_as_in_sql(expression):
    rows = [(1, 0.5, 1, "new"), (2, None, None, "old"), (3, 1.5, 0, None), (4, 0.2, 1, "old")]
    database = sqlite3.connect(":memory:")
    database.execute("create table trials (trial, rt, ok, kind)")
    database.executemany("insert into trials values (?, ?, ?, ?)", rows)
    expected = [trial for (trial,) in database.execute(f"select trial from trials where {expression}")]
    database.close()
    assert COLUMNS["trial"][where(PERSON, expression)].tolist() == expected
