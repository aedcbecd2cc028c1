import re
from pathlib import Path

from hypothesis import given
from hypothesis import strategies as st

from cartsfit.fitting.units import Shard, Unit
from cartsfit.store.folder import Folder
from cartsfit.store.identity import differences


@given(st.lists(st.floats(1e-6, 1e3), min_size=1, max_size=40), st.integers(1, 50))
def test_shards_divide_the_units_evenly_by_cost(costs, count):
    units = [Unit(str(index), (), cost) for index, cost in enumerate(costs)]
    shards = [Shard(index, count).select(units) for index in range(count)]
    assert sorted(unit.name for shard in shards for unit in shard) == sorted(unit.name for unit in units)
    loads = [sum(unit.cost for unit in shard) for shard in shards]
    assert max(loads) - min(loads) <= max(costs) * (1 + 1e-9)


def test_one_costly_unit_gets_a_shard_to_itself():
    units = [Unit(name, (), cost) for name, cost in zip("abcd", [1, 1, 3, 1], strict=True)]
    assert [[unit.name for unit in Shard(index, 2).select(units)] for index in (0, 1)] == [["c"], list("abd")]


@given(st.sets(st.tuples(st.text(max_size=300), st.none() | st.text()), max_size=8))
def test_file_names_are_plain_and_distinct_for_any_labels(labels):
    labels |= {("../up", None), ("a b", None), ("a", "b"), ("A B", None), ("_x", None), ("k=v", "$(ls)")}
    folder = Folder(Path("out"))
    paths = [folder.group_file(*label) for label in labels]
    assert len({path.name.lower() for path in paths}) == len(labels)
    for path in paths:
        assert path.parent == folder.root / "draws" / "groups"
        assert re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_-]{0,60}\.parquet", path.name)


def test_differences_name_each_key_with_both_values():
    stored = {"sampler": {"seed": 1, "thin": None}, "parameters": {"kappa": {"mu": "normal(1, 1)"}}}
    asked = {"sampler": {"seed": 2, "thin": None}, "parameters": {"kappa": {"fixed": 0}}}
    assert list(differences(stored, asked)) == [
        "sampler.seed: 1 there, 2 now",
        'parameters.kappa.mu: "normal(1, 1)" there, not set now',
        "parameters.kappa.fixed: not set there, 0 now",
    ]
