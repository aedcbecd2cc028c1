"""A small CAR table, and a plain view of what was read from one."""

import numpy as np

from cartsfit.spec.schema import DataSpec
from cartsfit.trials import Column, open_source, read_trials

CLEAN = """\
participant,group,block,trial,item_a,item_b,response,rt
007,young,1,1,café,dog,new,0.35
007,young,1,2,café,dog,old,1.25
007,young,2,1,egg,fig,,
007,young,2,2,fig,egg,old,0.7
a/b,older,1,1,dog,egg,new,2
a/b,older,1,2,café,fig,new,0.9
"""
HEADER, *ROWS = CLEAN.splitlines()
EXPECTED = {
    ("007", "young", None): [
        [("café", "dog", "new", 0.35), ("café", "dog", "old", 1.25)],
        [("egg", "fig", None, None), ("fig", "egg", "old", 0.7)],
    ],
    ("a/b", "older", None): [[("dog", "egg", "new", 2.0), ("café", "fig", "new", 0.9)]],
}
COLUMNS = [
    Column("item_a", pool="item"),
    Column("item_b", pool="item"),
    Column("response", nullable=True, levels=("new", "old")),
    Column("rt", "number", nullable=True),
]


def read(path, asked=COLUMNS, segment="block", **data):
    return read_trials(open_source(DataSpec(path=path, **data)), asked, segment)


def saved(folder, text, name="trials.csv"):
    path = folder / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode())
    return path


def lines(*rows):
    return "".join(f"{row}\n" for row in rows)


def without(*names, text=CLEAN):
    kept = [n for n, name in enumerate(HEADER.split(",")) if name not in names]
    return lines(*(",".join(row.split(",")[n] for n in kept) for row in text.splitlines()))


def plain(trials):
    """By person: a list for each block, of a tuple for each trial."""

    def cell(person, name, index):
        value = person.columns[name][index]
        if name in person.levels:
            return person.levels[name][value] if value >= 0 else None
        return None if np.isnan(value) else value

    return {
        (person.participant, person.group, person.condition): [
            [tuple(cell(person, name, index) for name in person.columns) for index in range(start, stop)]
            for start, stop in zip(person.starts, person.starts[1:], strict=False)
        ]
        for person in trials.people
    }
