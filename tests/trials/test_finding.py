"""No file drops out unannounced, and every format and encoding gives what the clean file gives."""

import gzip
import io

import openpyxl
import pandas as pd
import pytest

from cartsfit.errors import InputError
from tests.trials.tables import CLEAN, EXPECTED, HEADER, ROWS, lines, plain, read, saved

FIRST, SECOND = lines(HEADER, *ROWS[:4]), lines(HEADER, *ROWS[4:])


def frame(text=CLEAN):
    return pd.read_csv(io.StringIO(text), dtype={"participant": str})


@pytest.fixture
def raw(tmp_path):
    return saved(tmp_path, FIRST, "raw/s1.csv").parent


@pytest.mark.parametrize("pattern", ["", "*.csv", "**/*.csv", "s{number}.csv"])
@pytest.mark.parametrize("name", ["s2.CSV", "s2.csv.gz", "s2.Csv.GZ"])
def test_an_ending_may_have_any_case_or_a_compression(raw, pattern, name):
    (raw / name).write_bytes(gzip.compress(SECOND.encode()) if name.count(".") > 1 else SECOND.encode())
    assert plain(read(raw / pattern)) == EXPECTED


@pytest.mark.parametrize("pattern", ["", "**/*.csv"])
def test_links_are_followed_but_not_in_circles(tmp_path, raw, pattern):
    (raw / "site").symlink_to(saved(tmp_path, SECOND, "elsewhere/s2.csv").parent)
    (raw / "again").symlink_to(raw)
    assert plain(read(raw / pattern)) == EXPECTED
    (raw / "latest").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="would count twice"):
        read(raw / pattern)


@pytest.mark.parametrize("pattern", ["", "*.csv", "{participant}.csv", "s2.csv"])
def test_a_dangling_link_is_named(raw, pattern):
    (raw / "s2.csv").symlink_to("unmounted.csv")
    with pytest.raises(InputError, match=r"s2\.csv is a link to unmounted\.csv"):
        read(raw / pattern)


def test_a_stray_parquet_file_hides_nobody(raw):
    saved(raw, SECOND, "s2.csv")
    frame(SECOND).to_parquet(raw / "stray.parquet")
    with pytest.raises(InputError, match=r"stray\.parquet among text files.*\*\*/\*\.csv"):
        read(raw)
    trials = read(raw / "**/*.csv")
    assert (plain(trials), trials.notes) == (EXPECTED, ("data.path passes over stray.parquet.",))


def test_copies_count_once_and_other_data_files_are_named(raw):
    saved(raw, SECOND, "s2.csv")
    (raw / "s2.csv.gz").write_bytes(gzip.compress(SECOND.encode()))
    for name in ("s1.psydat", "s1.json", "README.md", "s3.mat"):
        saved(raw, "", name)
    trials = read(raw)
    assert (plain(trials), trials.notes) == (EXPECTED, ("data.path passes over s2.csv.gz, s3.mat.",))


@pytest.mark.parametrize("output", ["results/config", "."])
@pytest.mark.parametrize("pattern", ["", "**/*.parquet"])
def test_results_are_never_data(tmp_path, output, pattern):
    frame().to_parquet(tmp_path / "trials.parquet")
    for name in (
        "state/origin.json",
        "summary.parquet",
        "draws/groups/a.parquet",
        "predictions_by_x.parquet",
    ):
        saved(tmp_path / output, "", name)
    trials = read(tmp_path / pattern)
    assert (plain(trials), trials.notes) == (EXPECTED, ())


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "cp1252", "mac_roman", "utf-8-sig"])
def test_encodings(tmp_path, encoding):
    path = tmp_path / "trials.csv"
    path.write_bytes(("Étude\r\n" + CLEAN.replace("\n", "\r\n")).encode(encoding))
    assert plain(read(path, encoding=encoding)) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "encoding", "message"),
    [
        ("t.csv", CLEAN.encode("utf-16"), "utf-8", "not utf-8 text. Name its encoding in data.encoding"),
        ("t.csv", CLEAN.encode("cp1252"), "utf-8", "not utf-8 text"),
        ("t.csv", CLEAN.encode(), "ascii", "not ascii text"),
        ("t.csv", CLEAN.encode(), "utf-16", "t.csv"),
        ("t.csv", CLEAN.encode(), "rot13", "data.encoding: 'rot13' is unknown"),
        ("t.parquet", CLEAN.encode(), "utf-8", "cannot be read"),
        ("t.xlsx", CLEAN.encode(), "utf-8", "cannot be read as a workbook"),
        ("t.SAV", b"\0", "utf-8", "is an SPSS"),
    ],
)
def test_what_cannot_be_read_is_named(tmp_path, name, content, encoding, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / name, encoding=encoding)


def test_a_workbook(tmp_path):
    path = tmp_path / "trials.xlsx"
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"remarks": ["none"]}).to_excel(book, sheet_name="log")
        frame().to_excel(book, sheet_name="data", index=False, startrow=2, startcol=1)
    trials = read(path, encoding="utf-16")
    assert (plain(trials), trials.notes) == (EXPECTED, (f"{path}: read sheet 'data', and not 'log'.",))
    assert "trials.xlsx, row 5, column 'rt'" in str(trials.people[0].error(1, "rt", ""))
    book = openpyxl.load_workbook(path)
    book.copy_worksheet(book["data"])
    book.save(path)
    with pytest.raises(InputError, match="only one sheet is read"):
        read(path)
