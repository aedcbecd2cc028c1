"""Filters on rows, and on outcomes above all."""

import hashlib
import math

import pyarrow as pa
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cartsfit.errors import InputError
from cartsfit.spec.schema import DataSpec
from cartsfit.trials import Column, open_source, read_trials
from cartsfit.trials.opening import TableData
from tests.trials.tables import CLEAN, COLUMNS, EXPECTED, HEADER, ROWS, lines, plain, saved

OUTCOMES = ("rt", "response", "correct")
BY_ACCURACY = [Column("task"), Column("correct", "flag", nullable=True), COLUMNS[-1]]
FEEDBACK = lines("trial,task,correct,rt", "1,a,1,0.7", "2,b,0,0.8", "2,b,,", "3,a,0,", "3,a,,", "4,b,1,0.6")


def read(folder, text=CLEAN, asked=COLUMNS, segment="block", outcomes=OUTCOMES, **data):
    return read_trials(open_source(DataSpec(path=saved(folder, text), **data)), asked, segment, outcomes)


def below(number):
    return math.nextafter(number, 0)


@pytest.mark.parametrize(
    ("condition", "above", "up_to"),
    [
        ("rt < 2", 0, below(2)),
        ("2 >= RT or missing(rt)", 0, 2),
        ("not (rt > 2)", 0, 2),
        ("missing(response) | (0.2 <= rt & rt < 3 / 2)", below(0.2), below(1.5)),
        ("0.2 < rt <= 2 and rt < 3", 0.2, 2),
        ("not (rt < 0.2 or rt >= 2)", below(0.2), below(2)),
        ("rt >= 0", 0, math.inf),
    ],
)
def test_bounds_on_rt_leave_the_trials_wanted(tmp_path, condition, above, up_to):
    trials = read(tmp_path, score_where=f"block == 2 and ({condition})")
    assert (trials.rt_above, trials.rt_up_to) == (above, up_to)
    assert trials.people[0].wanted.tolist() == [False, False, True, True]


COMPARISONS = st.builds(
    lambda limit, sign, form: form.format(limit=limit, sign=sign),
    st.sampled_from([0.35, 0.7, 1, 2]),
    st.sampled_from(["<", "<=", ">", ">="]),
    st.sampled_from(
        ["rt {sign} {limit}", "{limit} {sign} rt", "not {limit} {sign} rt", "trial {sign} {limit}"]
    ),
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60, derandomize=True)
@given(parts=st.lists(COMPARISONS, min_size=1, max_size=3))
def test_the_parts_of_a_filter_pass_what_python_passes(tmp_path, parts):
    condition = " and ".join(parts)
    cells = [row.split(",") for row in ROWS if not row.endswith(",")]
    expected = [eval(condition, {"rt": float(row[-1]), "trial": int(row[3])}) for row in cells]
    try:
        trials = read(tmp_path, lines(HEADER, *map(",".join, cells)), score_where=condition)
    except InputError:
        assert not any(expected)
    else:
        assert expected == [
            wanted and trials.rt_above < rt <= trials.rt_up_to
            for person in trials.people
            for wanted, rt in zip(person.wanted, person.columns["rt"], strict=True)
        ]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"score_where": "response == 'old'"}, "'response' is an outcome"),
        ({"score_where": "rt < 1 or trial > 1"}, "Only fixed bounds"),
        ({"score_where": "trial > 1 and rt < 2 or missing(rt)"}, "Only fixed bounds"),
        ({"score_where": "rt < 0.5 or rt > 1"}, "Only fixed bounds"),
        ({"score_where": "rt < trial"}, "Only fixed bounds"),
        ({"score_where": "rt < " + "9" * 400}, "Only fixed bounds"),
        ({"score_where": "rt < rt"}, "Only fixed bounds"),
        ({"score_where": "latency < 2"}, "under the name rt"),
        ({"score_where": "rt < 2000.0"}, "in seconds"),
        ({"score_where": "2 < rt < 1"}, "no RT lies between"),
        ({"score_where": "not missing(rt)"}, "1 timeout(s), the first in"),
        ({"score_where": "trial > 1 or missing(response)"}, "row 2 because it has a response"),
        ({"keep_rows": "rt < 2"}, "data.keep_rows: 'rt' is an outcome"),
        ({"keep_rows": "not missing(latency)"}, "row 4, column 'trial': data.keep_rows leaves no row"),
        ({"exclude": {"response": "old"}}, "data.exclude: 'response' is an outcome"),
        ({"include": {"Latency": "2"}}, "data.include: 'Latency' is an outcome"),
        ({"include": {"participant": "7"}}, "data.include.participant: the data have no '7'"),
        ({"include": {"trial": "1"}}, "data.include would remove part of a block"),
        ({"accept": "7"}, "data.accept: the data have no '7' (did you mean '007'?)"),
        ({"keep_rows": "block > 5"}, "data.keep_rows: no row passes"),
        ({"keep_rows": "group == young"}, "put quotes around a label"),
    ],
)
def test_refusals(tmp_path, data, message):
    with pytest.raises(InputError) as caught:
        read(tmp_path, CLEAN.replace(",rt", ",latency"), columns={"rt": "latency"}, **data)
    assert message in str(caught.value)


def test_a_regression_takes_any_filter(tmp_path):
    trials = read(tmp_path, outcomes=(), score_where="rt < 1", keep_rows="response == 'new'")
    assert [person.wanted.tolist() for person in trials.people] == [[True], [False, True]]
    assert trials.rt_up_to == math.inf


def test_a_response_without_its_rt_can_be_left_unscored(tmp_path):
    trials = read(tmp_path, CLEAN.replace("1.25", ""), score_where="missing(response) or not missing(rt)")
    assert trials.people[0].wanted.tolist() == [True, False, True, True]


def test_practice_rows_are_dropped_first_and_counted(tmp_path):
    practice = ["007,young,1,1,demo,,space,slow,practice", "pilot,young,1,1,demo,,,,"]
    text = lines(f"{HEADER},phase", *practice, *(f"{row},main" for row in ROWS))
    trials = read(tmp_path, text, keep_rows="phase != 'practice'")
    assert plain(trials) == EXPECTED
    assert trials.notes == (
        "data.keep_rows dropped 2 of 8 rows, 1 of them because it compares an empty cell.",
        "No row is a trial for participant 'pilot'.",
    )
    source = open_source(DataSpec(path=tmp_path / "trials.csv", keep_rows="phase == 'main'"))
    assert source.distinct("response") == ("new", "old")


def test_feedback_rows_go_and_timeouts_stay(tmp_path):
    (person,) = read(tmp_path, FEEDBACK, BY_ACCURACY, keep_rows="not missing(correct)").people
    assert person.rows.tolist() == [0, 1, 3, 5]
    with pytest.raises(InputError, match=r"row 5.*It is a timeout"):
        read(tmp_path, FEEDBACK, BY_ACCURACY, keep_rows="not missing(rt)")
    notes = read(tmp_path, FEEDBACK, BY_ACCURACY, keep_rows="not missing(rt)", columns={"trial": None}).notes
    assert "3 row(s) for a missing outcome" in notes[0]


def test_include_mirrors_exclude(tmp_path):
    one, other = (read(tmp_path, include={"group": "young"}), read(tmp_path, exclude={"participant": "a/b"}))
    assert plain(one) == plain(other) == {("007", "young", None): EXPECTED["007", "young", None]}
    assert one.excluded == other.excluded == {"participants": 1, "trials": 2}


@pytest.mark.parametrize(
    "text",
    [
        lines("participant,trial,response,rt", "s,,,", "s,1,,", "s,2,old,1", ",,,", "s,3,NA,NA"),
        lines("participant,response,rt", "s,,", "s,old,1", ",,", "s,NA,NA"),
        lines("response,rt", ",", "# a break", "", "old,1", "NA,NA", ""),
    ],
)
def test_a_timeout_is_a_trial_without_any_predictor(tmp_path, text):
    trials = read(tmp_path, text, COLUMNS[2:], None)
    assert list(plain(trials).values()) == [[[(None, None), ("old", 1), (None, None)]]]


def test_people_without_trials_are_named(tmp_path):
    people = saved(tmp_path, "participant,group\n007,young\nA/B,older\ngone,older\n", "people.csv")
    assert read(tmp_path, participants=people).notes == (f"{people} lists people with no trials: 'gone'.",)


def test_the_hash_is_of_what_was_read(tmp_path):
    trials = read(tmp_path)
    source = open_source(DataSpec(path=tmp_path / "trials.csv"))
    source.load(["rt"])
    path = saved(tmp_path, CLEAN.replace("0.35", "0.355"))
    assert trials.hashes == {str(path): hashlib.sha256(CLEAN.encode()).hexdigest()}
    with pytest.raises(InputError, match="changed while it was being read"):
        read_trials(source, COLUMNS, "block")


def test_the_data_block_applies_to_a_table_in_memory():
    table = pa.table(
        {
            "key": pa.array("414", pa.string_view()),
            "latency": [500, 600, 700],
            "practice": [True, False, False],
        }
    )
    data = TableData(
        table=table,
        path="the table",
        columns={"response": "key", "rt": "latency"},
        values={"response": {"old": "4", "new": "1"}},
        rt_unit="ms",
        keep_rows="not practice",
    )
    trials = read_trials(open_source(data), COLUMNS[2:], None, OUTCOMES)
    assert plain(trials) == {("1", "all", None): [[("new", 0.6), ("old", 0.7)]]}
