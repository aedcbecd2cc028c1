from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cartsfit.models.tasks import car, switching


def describe_pairs(pairs, starts=None):
    codes = np.unique(pairs, return_inverse=True)[1].reshape(-1, 2)
    columns = {"item_a": codes[:, 0], "item_b": codes[:, 1]}
    return car.describe(SimpleNamespace(columns=columns, starts=np.array(starts or [0, len(pairs)])))


@pytest.fixture(scope="module")
def car_trials():
    return car.draw_design(np.random.default_rng(1), 100)


def test_every_car_block_has_the_tasks_orders_of_showings(car_trials):
    pairs = np.column_stack([car_trials["item_a"], car_trials["item_b"]])
    labels = describe_pairs(pairs, list(range(0, len(pairs) + 1, 48)))
    histories = Counter()
    for item in np.unique(pairs):
        shown = (pairs == item).any(axis=1)
        assert len(set(car_trials["block"][shown])) == 1
        histories[(*set(labels["strength"][shown]), *labels["pair_type"][shown])] += 1
    assert histories == {
        ("weak", "new", "recombined", "intact1", "intact2"): 800,
        ("medium", "new", "intact1", "recombined", "intact2"): 800,
        ("strong", "new", "intact1", "intact2", "recombined"): 800,
    }


def test_car_lags_are_the_tasks(car_trials):
    items = car_trials["item_a"]
    lags = np.concatenate([np.diff(np.flatnonzero(items == item)) for item in np.unique(items)])
    assert np.percentile(lags, [25, 50, 75]).tolist() == [2, 5, 11]


def test_an_irregular_sequence_is_labelled():
    pairs = [list(pair) for pair in ("ab", "ba", "cd", "ae", "ac", "ca", "ab", "ab", "ff", "ab")]
    labels = describe_pairs(pairs, [0, 9, 10])
    assert " ".join(labels["pair_type"]) == "new intact1 new new recombined intact1 intact2 intact3 new new"
    assert labels["after_recombination"].tolist() == [0, 0, 0, 0, 0, 1, 1, 1, 0, 0]
    assert labels["strength"][[0, 2, 4]].tolist() == ["medium", "weak", "weak"]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=1, max_size=40))
def test_a_pair_is_intact_when_it_was_shown_before_on_either_side(pairs):
    labels = describe_pairs(pairs)
    assert labels["intact"].tolist() == [p in pairs[:n] or p[::-1] in pairs[:n] for n, p in enumerate(pairs)]
    assert np.all(np.sort([labels[kind] for kind in ("new", "recombined", "intact")], axis=0).T == [0, 0, 1])


def test_runs_start_afresh_in_each_game():
    person = SimpleNamespace(
        columns={"task": np.array([0, 0, 1, 0, 0, 0, 1, 0])}, starts=np.array([0, 4, 7, 8])
    )
    labels = switching.describe(person, np.ones(8, dtype=bool))
    assert labels["run_position"].tolist() == [1, 2, 1, 1, 1, 2, 1, 1]
    assert labels["switch"].tolist() == [0, 0, 1, 1, 0, 0, 1, 0]
    assert labels["run"].tolist() == [1, 1, 2, 3, 1, 1, 2, 1]


@pytest.mark.parametrize("responses", [2, 4, 6])
def test_games_have_the_tasks_statistics(responses):
    trials = switching.draw_design(np.random.default_rng(2), range(5, 3005), responses)
    games, lengths = np.unique(trials["game"], return_counts=True)
    assert (games[0], games[-1], lengths.min(), lengths.max()) == (5, 3004, 50, 70)
    congruent = trials["pointing"] == trials["moving"]
    assert congruent.mean() == pytest.approx(0.5, abs=0.005)
    for task in switching.TASKS:
        shares = np.unique(trials[task], return_counts=True)[1] / congruent.size
        assert shares == pytest.approx([1 / responses] * responses, abs=0.005)

    person = SimpleNamespace(columns=trials, starts=np.r_[0, lengths.cumsum()])
    labels = switching.describe(person, congruent)
    # A game's first four runs always end before it does.
    ends = np.roll(labels["switch"], -1).astype(bool) & (labels["run"] <= 4)
    percent = 100 * np.bincount(labels["run_position"][ends])[1:] / ends.sum()
    assert percent == pytest.approx([6.4, 10.58, 13.51, 14.76, 14.33, 12.58, 10.04, 7.3, 4.82, 5.68], abs=1)
