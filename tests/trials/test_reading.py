"""What the `data` block does, and what is refused."""

import pickle
import re

import pytest

from cartsfit.errors import InputError
from cartsfit.trials import Column, source
from tests.trials.tables import CLEAN, EXPECTED, HEADER, ROWS, lines, plain, read, saved, without

IN_MS = re.sub(r"[\d.]+$", lambda rt: f"{float(rt[0]) * 1000:.0f}", CLEAN, flags=re.MULTILINE)
BY_TYPE = lines(
    "trial,condition,item_a,item_b,response,rt", *(f"{n},{'xy'[n % 2]},a,b,new,1" for n in range(8))
)

REFUSED = {
    "milliseconds": (IN_MS, {}, "plainly in milliseconds: set data.rt_unit to ms"),
    "seconds": (CLEAN, {"rt_unit": "ms"}, "plainly in seconds: set data.rt_unit to s"),
    "one person's unit": (
        lines(HEADER, *ROWS[:4], *IN_MS.splitlines()[5:]),
        {},
        "row 6, column 'rt': this person's",
    ),
    "thousands": (
        IN_MS.replace("1250", '"1,250"'),
        {"rt_unit": "ms"},
        "row 3, column 'rt': '1,250' is ambiguous",
    ),
    "thousands by point": (IN_MS.replace("1250", "1.250"), {"rt_unit": "ms"}, "'1.250' is ambiguous"),
    "negative": (CLEAN.replace("0.7", "-0.7"), {}, "row 5, column 'rt': -0.7 is negative"),
    "no number": (CLEAN.replace("0.7", "fast"), {}, "row 5, column 'rt': 'fast' is not a number"),
    "a unit in the cell": (CLEAN.replace("0.7", "0.7 s"), {}, "Save the number alone"),
    "duplicate": (
        CLEAN + ROWS[1],
        {},
        "row 8, column 'trial': duplicate trial 2 of participant '007', block '1'",
    ),
    "no block column": (without("block"), {}, "name the block or condition column"),
    "unknown response": (CLEAN.replace("old,0.7", "odl,0.7"), {}, "row 5, column 'response': 'odl' is not"),
    "missing item": (CLEAN.replace("egg,fig", "egg,NA"), {}, "row 4, column 'item_b': the value is missing"),
    "two groups": (CLEAN.replace("young,2,2", "older,2,2"), {}, "participant '007' is in two groups"),
    "missing column": (CLEAN.replace(",rt", ",resp_rt"), {}, "no column 'rt'. Near matches: 'resp_rt'"),
    "mapped column": (CLEAN, {"columns": {"rt": "rts"}}, "no column 'rts', which data.columns.rt names"),
    "mistyped key": (CLEAN.replace("block", "run"), {"columns": {"blok": "run"}}, "did you mean 'block'"),
    "column twice": (CLEAN.replace("group", "rt"), {}, "columns 2 and 8 are both named 'rt'"),
    "people by another name": (
        CLEAN.replace("participant", "Subject ID"),
        {},
        "'Subject ID' seems to hold 2",
    ),
    "case of a person": (CLEAN.replace("a/b", "A/B", 1), {}, "both 'A/B' and 'a/b'"),
    "bare decimal comma": (CLEAN.replace("0.7", "0,7"), {}, "row 5: 9 cells where the header has 8"),
    "open quote": (
        lines(HEADER + ",note", *(row + (',"oops' if n == 1 else ",ok") for n, row in enumerate(ROWS))),
        {},
        'line 3: a cell opens with " and is not closed',
    ),
    "cut short": (CLEAN[:-12], {}, "row 7: 6 cells"),
    "unordered": (without("trial", text=lines(HEADER, ROWS[0], ROWS[2], ROWS[1])), {}, "after another block"),
    "trial types as conditions": (BY_TYPE, {}, "set data.columns.condition to null"),
    "exclusion of nobody": (CLEAN, {"exclude": {"participant": "7"}}, "no '7' (did you mean '007'?)"),
    "exclusion of all": (CLEAN, {"exclude": {"block": ["1", "2"]}}, "leaves no trials"),
    "exclusion of part": (CLEAN, {"exclude": {"trial": "1"}}, "Use data.score_where"),
    "label without quotes": (CLEAN, {"score_where": "group == young"}, "put quotes around a label"),
    "columns the wrong way round": (
        CLEAN.replace("participant", "subject"),
        {"columns": {"subject": "participant"}},
        "did you mean {participant: subject}",
    ),
    "nothing scored": (CLEAN, {"score_where": "trial > 5"}, "no trial passes"),
    "header alone": (HEADER + "\n", {}, "no rows"),
    "no header": (" ;", {}, "trials.csv"),
    "empty": ("", {}, "the file is empty"),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_refusals_name_the_cause(tmp_path, kind):
    text, data, message = REFUSED[kind]
    with pytest.raises(InputError) as caught:
        read(saved(tmp_path, text), **data)
    assert message in str(caught.value)


def test_a_missing_file_suggests_another(tmp_path):
    saved(tmp_path, CLEAN)
    with pytest.raises(InputError, match=r"did you mean 'trials\.csv'"):
        read(tmp_path / "trails.csv")


def test_too_many_trials_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(source, "MAX_TRIALS", 5)
    with pytest.raises(InputError, match="over the limit of 5 trials"):
        read(saved(tmp_path, CLEAN))


def test_rows_are_numbered_as_in_the_file(tmp_path):
    saved(tmp_path, lines(HEADER, *ROWS[4:]), "1.csv")
    saved(tmp_path, lines("title", HEADER, "", ROWS[0], " ", ",,,,,,,", *ROWS[1:4]), "2.csv")
    person = pickle.loads(pickle.dumps(read(tmp_path).people[0]))
    assert str(person.error(1, "rt", "odd")) == f"{tmp_path / '2.csv'}, row 7, column 'rt': odd"


def test_milliseconds_become_the_same_seconds(tmp_path):
    assert plain(read(saved(tmp_path, IN_MS), rt_unit="ms")) == EXPECTED


def test_blocks_and_trials_sort_as_numbers(tmp_path):
    rows = ["10,10,4", "10,9,3", "9,10,2", "9,9,1"]
    trials = read(saved(tmp_path, lines("block,trial,rt", *rows)), [Column("rt", "number")])
    assert list(plain(trials).values()) == [[[(1,), (2,)], [(3,), (4,)]]]


def test_excluded_rows_need_not_be_valid(tmp_path):
    trials = read(saved(tmp_path, CLEAN + "x,older,,1,zzz,,?,slow\n"), exclude={"participant": "X"})
    assert plain(trials) == EXPECTED
    assert trials.excluded == {"participants": 1, "trials": 1}
    assert "zzz" not in trials.levels["item_a"]


@pytest.mark.parametrize("text", [CLEAN, without("trial")])
def test_score_where_keeps_the_history(tmp_path, text):
    trials = read(saved(tmp_path, text), score_where="trial > 1 and group == 'young'")
    assert plain(trials) == EXPECTED
    assert [person.wanted.tolist() for person in trials.people] == [[False, True] * 2, [False] * 2]


@pytest.mark.parametrize(
    ("numbers", "note"),
    [
        ([1, 2, 1, 2], None),
        ([0, 1, 0, 1], None),
        ([1, 2, 3, 4], None),
        (
            [1, 4, 1, 2],
            "2 missing in 1 place(s), the first before trial 4 of participant 'trials', block '0'",
        ),
        (
            [1, 2, 2, 3],
            "1 missing in 1 place(s), the first before trial 2 of participant 'trials', block '1'",
        ),
    ],
)
def test_gaps_are_reported(tmp_path, numbers, note):
    text = lines("block,trial,rt", *(f"{n // 2},{trial},1" for n, trial in enumerate(numbers)))
    notes = read(saved(tmp_path, text), [Column("rt", "number")]).notes
    assert [note in each for each in notes] == [True] * bool(note)


def test_conditions_split_a_person(tmp_path):
    text = lines(HEADER + ",condition", *(f"{row},{when}" for when in ("pre", "post") for row in ROWS))
    expected = {(*key[:2], when): blocks for key, blocks in EXPECTED.items() for when in ("post", "pre")}
    assert plain(read(saved(tmp_path, text))) == expected


@pytest.mark.parametrize("columns", [{"condition": None}, {"condition": ""}, {"type": "condition"}])
def test_a_column_can_be_set_aside(tmp_path, columns):
    assert list(plain(read(saved(tmp_path, BY_TYPE), columns=columns))) == [("trials", "all", None)]


def test_the_participant_column_can_be_set_aside(tmp_path):
    data = {"columns": {"participant": None, "group": None, "who": "participant"}}
    (person,) = read(saved(tmp_path, CLEAN), [Column("who")], None, **data).people
    assert (person.participant, person.levels["who"]) == ("trials", ("007", "a/b"))


def test_values_settle_ambiguous_labels(tmp_path):
    path = saved(tmp_path, "participant,rt\ns1,1\nS1,1\nNA,1\n")
    same, apart = {"s1": ["s1", "S1"], "NA": "NA"}, {"s1": "s1", "S1": "S1", "NA": "NA"}
    for mapping in (same, apart):
        people = read(path, [Column("rt", "number")], None, values={"participant": mapping}).people
        assert [person.participant for person in people] == sorted(mapping)


def test_kinds(tmp_path):
    path = saved(tmp_path, "correct,congruent,x,y,z\n1.0,CONGRUENT,1,True,none\nn/a,Incongruent,NA,FALSE,2\n")
    flags = [Column("correct", "flag", nullable=True), Column("congruent", "flag")]
    others = [Column(name, "auto", nullable=True) for name in "xy"] + [
        Column("z"),
        Column("w", required=False),
    ]
    assert list(plain(read(path, flags + others, None)).values()) == [
        [[(1, 1, 1, 1, "none"), (-1, 0, None, 0, "2")]]
    ]


@pytest.mark.parametrize(
    ("people", "text", "message"),
    [
        ("7,young\na/b,older", without("group"), "no row for participant '007', so no 'group' (it has '7')"),
        ("007,young\na/b,", without("group"), "people.csv, row 3, column 'group': the value is missing"),
        ("007,young\n007,older", without("group"), "'007' is listed twice"),
        ("007,older", CLEAN, "participant '007' is in two groups"),
    ],
)
def test_faults_in_the_participants_table(tmp_path, people, text, message):
    with pytest.raises(InputError) as caught:
        read(
            saved(tmp_path, text),
            participants=saved(tmp_path, f"participant,group\n{people}\n", "people.csv"),
        )
    assert message in str(caught.value)


def test_text_among_numbers_is_named_and_the_advice_works(tmp_path):
    path = saved(tmp_path, lines("level,cue", "1,a", "2,null", "undefined,b"))
    asked = [Column(name, "auto", nullable=True) for name in ("level", "cue")]
    with pytest.raises(InputError, match="row 4, column 'level': 'undefined' stands among numbers"):
        read(path, asked, None)
    for ours, expected in (("empty", [1, 2, None]), ("undefined", ["1", "2", "undefined"])):
        trials = read(path, asked, None, values={"level": {ours: "undefined"}})
        assert list(plain(trials).values()) == [[list(zip(expected, ["a", None, "b"], strict=True))]]


def test_signs_that_repeat_the_response_are_dropped(tmp_path):
    signed = CLEAN.replace("old,", "old,-")
    trials = read(saved(tmp_path, signed))
    assert (plain(trials), len(trials.notes)) == (EXPECTED, 1)
    with pytest.raises(InputError, match="save RTs without it") as caught:
        read(saved(tmp_path, signed.replace("new,2", "new,-2")))
    assert "empty" not in str(caught.value)
    with pytest.raises(InputError, match=r"write \{empty: \[-1\]\}"):
        read(saved(tmp_path, re.sub("old,.*", "old,-1", CLEAN)))


@pytest.mark.parametrize("values", [{}, {"response": {"old": "old"}}, {"response": {"old": "['old']"}}])
def test_lists_of_one_item_are_that_item(tmp_path, values):
    listed = re.sub(r"(new|old),(.*)", r"['\1'],[\2]", CLEAN).replace("fig,,", "fig,[],[]")
    assert plain(read(saved(tmp_path, listed), values=values)) == EXPECTED
    with pytest.raises(InputError, match=r"row 2, column 'rt'.*one value, not a list"):
        read(saved(tmp_path, listed.replace("[0.35]", '"[0.35, 0.5]"')), values=values)


def test_advice_never_empties_a_cell_that_needs_a_value(tmp_path):
    with pytest.raises(InputError, match=r"as in \{true: \['odd'\]\} or \{false: \['odd'\]\}$"):
        read(saved(tmp_path, "valid\ninvalid\nodd\n"), [Column("valid", "flag")], None)


def test_a_likely_block_column_is_pointed_out(tmp_path):
    (note,) = read(saved(tmp_path, without("trial").replace("block", "run"))).notes
    assert "If 'run' numbers them, set data.columns.block" in note
