"""Files as people save them give what the clean one gives."""

import gzip
import io
import re
import unicodedata

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from cartsfit.errors import InputError
from cartsfit.spec.schema import DataSpec
from cartsfit.trials import Column, open_source
from cartsfit.trials.exporting import export_table, table_of
from tests.trials.tables import CLEAN, EXPECTED, HEADER, ROWS, lines, plain, read, saved, without

SEMICOLONS = CLEAN.replace(",", ";").replace(".", ",")
SAVED = {
    "clean": CLEAN,
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "CR alone": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": SEMICOLONS,
    "Excel's sep line": "sep=;\n" + SEMICOLONS,
    "quoted decimal commas": re.sub(r"(\d)\.(\d+)", r'"\1,\2"', CLEAN),
    "all quoted": lines(*('"' + row.replace(",", '","') + '"' for row in (HEADER, *ROWS))),
    "quotes after spaces": lines(*('"' + row.replace(",", '", "') + '"' for row in (HEADER, *ROWS))),
    "stray spaces": CLEAN.replace(",", " ,\xa0"),
    "header case": lines(HEADER.upper().replace("_", " "), *ROWS),
    "value case": CLEAN.replace("new", "NEW", 1).replace("young", "Young", 1).replace("dog", "Dog", 1),
    "title": "CAR study, wave 2\nparticipant,007\n\n" + CLEAN,
    "padded title": "CAR study;;;;;;;\r\n;;;;;;;\r\n" + SEMICOLONS,
    "empty rows": lines(HEADER, "", *ROWS[:2], ",,,,,,,", "  ", "# a break", *ROWS[2:], "", ""),
    "pandas' index": lines("," + HEADER, *(f"{n},{row}" for n, row in enumerate(ROWS))),
    "R's row names": lines(HEADER, *(f'"{n}",{row}' for n, row in enumerate(ROWS, 1))),
    "a separator after each row": lines(HEADER, *(row + "," for row in ROWS)),
    "NA": CLEAN.replace("fig,,", "fig,NA,NA"),
    "n/a": CLEAN.replace("fig,,", "fig,n/a,n/a"),
    "None": CLEAN.replace("fig,,", "fig,None,None"),
    "a timeout as -1": CLEAN.replace("fig,,", "fig,,-1"),
    "counters as floats": re.sub(r",(\d),(\d),", r",\1.0,\2.0,", CLEAN),
    "decomposed accent": CLEAN.replace("é", unicodedata.normalize("NFD", "é"), 1),
    "files joined": lines(HEADER, *ROWS[:4], HEADER, *ROWS[4:]),
    "an instruction screen": lines(HEADER, "007,young,,,,,,", *ROWS),
    "a line break in another column": lines(HEADER + ",note", *(row + ',"a\nb"' for row in ROWS)),
    "no trial column": without("trial"),
}


@pytest.mark.parametrize("kind", SAVED)
def test_text_files(tmp_path, kind):
    assert plain(read(saved(tmp_path, SAVED[kind]))) == EXPECTED


def test_compressed_text(tmp_path):
    (tmp_path / "trials.tsv.gz").write_bytes(gzip.compress(SAVED["tabs"].encode()))
    assert plain(read(tmp_path / "trials.tsv.gz")) == EXPECTED


def test_a_header_without_any_usual_name(tmp_path):
    path = saved(tmp_path, "Dose study;\ndose;effect\n1,5;2\n2,5;3\n", "p1.csv")
    trials = read(path, [Column("dose", "auto"), Column("effect", "auto")], None)
    assert plain(trials) == {("p1", "all", None): [[(1.5, 2), (2.5, 3)]]}


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(rows=st.permutations(ROWS))
def test_shuffled_rows(tmp_path, rows):
    trials = read(saved(tmp_path, lines(HEADER, *rows)))
    assert plain(trials) == EXPECTED
    assert [rows[position] for person in trials.people for position in person.rows] == ROWS


def frame():
    return pd.read_csv(io.StringIO(CLEAN), dtype={"participant": str})


def polars_frame():
    return pl.read_csv(CLEAN.encode(), schema_overrides={"participant": pl.String})


PARQUET = {
    "pandas": lambda path: frame().to_parquet(path),
    "categoricals": lambda path: frame().astype("category").to_parquet(path),
    "float32": lambda path: frame().astype({"rt": "float32", "block": "float32"}).to_parquet(path),
    "index": lambda path: frame().set_index(["participant", "trial"]).to_parquet(path),
    "durations": lambda path: frame().assign(rt=pd.to_timedelta(frame().rt, unit="s")).to_parquet(path),
    "partitioned": lambda path: frame().to_parquet(path, partition_cols=["participant", "block"]),
    "row groups": lambda path: pq.write_table(pa.table(frame()), path, row_group_size=1),
    "R's doubles": lambda path: frame().astype({"block": float, "trial": float}).to_parquet(path),
    "Polars": lambda path: (
        polars_frame().cast({"group": pl.Categorical, "trial": pl.UInt8}).write_parquet(path)
    ),
    "Polars, partitioned": lambda path: polars_frame().write_parquet(path, partition_by="group"),
}


@pytest.mark.parametrize("kind", PARQUET)
def test_parquet_files(tmp_path, kind):
    PARQUET[kind](tmp_path / "trials.parquet")
    assert plain(read(tmp_path / "trials.parquet")) == EXPECTED


@pytest.mark.parametrize(
    ("written", "read_as"),
    [
        (["1.0", "2.0"], ["1", "2"]),
        (["1.0", "1.10"], ["1.0", "1.10"]),
        (["07", "7"], ["07", "7"]),
        ([20240101001.0, 20240101002.0], ["20240101001", "20240101002"]),
        (["$(x) <script>", "../Zoë"], ["$(x) <script>", "../Zoë"]),
    ],
)
def test_labels(tmp_path, written, read_as):
    pq.write_table(pa.table({"participant": written, "rt": [1, 1]}), tmp_path / "t.parquet")
    people = read(tmp_path / "t.parquet", [Column("rt", "number")], None).people
    assert [person.participant for person in people] == read_as


def test_a_raw_log_through_the_spec(tmp_path):
    folder = tmp_path / "[2024] study"
    head = "img_L,img_R,pressed,latency"
    saved(folder, lines(head, "café,dog,1.0,350", "café,dog,4.0,1250"), "raw/s_1_run1.csv")
    saved(folder, lines(head, "egg,fig,0,9999", "fig,egg,4,700"), "raw/s_1_run2.csv")
    saved(folder, "junk", "raw/._s_1_run2.csv")
    people = saved(folder, "participant_id\tAge band\ns_1\tyoung\ns_2\tolder\n", "participants.tsv")
    trials = read(
        folder / "*/{participant}_run{block}.csv",
        participants=people,
        columns={
            "item_a": "img_L",
            "item_b": "img_R",
            "response": "pressed",
            "rt": "latency",
            "group": "age band",
        },
        values={"response": {"old": ["4"], "new": "1", "empty": "0"}, "rt": {"empty": "9999"}},
        rt_unit="ms",
    )
    assert plain(trials) == {("s_1", "young", None): EXPECTED["007", "young", None]}
    assert len(trials.hashes) == 3


def test_a_file_without_participants_is_one_person(tmp_path):
    for name, rows in {"x.1": ROWS[:4], "y": ROWS[4:]}.items():
        saved(tmp_path, without("participant", text=lines(HEADER, *rows)), f"{name}.csv")
    for path in (tmp_path, tmp_path / "*.csv"):
        assert list(plain(read(path))) == [("x.1", "young", None), ("y", "older", None)]


def test_two_files_of_one_name_are_not_one_person(tmp_path):
    for folder in "ab":
        saved(tmp_path, without("participant", text=lines(HEADER, *ROWS[:4])), f"{folder}/log.csv")
    with pytest.raises(InputError, match=r"put \{participant\}"):
        read(tmp_path / "*/log.csv")
    assert [person.participant for person in read(tmp_path / "{participant}/log.csv").people] == ["a", "b"]


def test_distinct_merges_case_across_columns(tmp_path):
    path = saved(tmp_path, "game,task,pointing,moving\n1,x,Up,up\n1,x,up,down\n0,x,demo,demo\n")
    source = open_source(DataSpec(path=path, exclude={"game": "0"}))
    assert source.distinct("pointing", "moving") == ("down", "up")


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.parquet"])
def test_what_we_write_reads_back(tmp_path, name):
    columns = [Column("block", "number"), Column("item_a"), Column("rt", "number", nullable=True)]
    trials = read(saved(tmp_path, CLEAN.replace("egg", '"e,""g""\tg"')), columns)
    export_table(table_of(trials.people), tmp_path / name)
    assert plain(read(tmp_path / name, columns)) == plain(trials)


def test_labels_are_no_formulas_in_text_files(tmp_path):
    labels = ["=1+1", "@x", "-1+1", "-1.5", "a=b"]
    export_table({"label": pa.array(labels).dictionary_encode()}, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split() == ["label", "'=1+1", "'@x", "'-1+1", "-1.5", "a=b"]
