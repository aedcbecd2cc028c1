"""What a file's name says of its format."""

from pathlib import Path

# In the order of preference, where a folder has one table in several.
FORMATS = {"Parquet": (".parquet", ".parq", ".pq"), "text": (".csv", ".tsv"), "Excel": (".xlsx", ".xlsm")}
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd", ".lz4": "lz4"}  # as Arrow names them
OTHER_FORMATS = {
    "an old Excel workbook": (".xls", ".xlsb"),
    "an OpenDocument or Numbers spreadsheet": (".ods", ".numbers"),
    "a MATLAB file": (".mat",),
    "an SPSS, Stata or SAS file": (".sav", ".dta", ".sas7bdat"),
    "an R data file": (".rds", ".rda", ".rdata"),
    "an E-Prime file": (".edat", ".edat2", ".edat3", ".emrg2", ".emrg3"),
    "a Python object": (".pkl", ".pickle", ".psydat", ".npy", ".npz"),
    "an Arrow or HDF5 file": (".feather", ".arrow", ".h5", ".hdf5"),
    "JSON": (".json", ".jsonl"),
    "an archive": (".zip", ".tar", ".tgz", ".7z", ".xz"),
}


def uncompressed(path: Path) -> Path:
    return path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path


def format_of(path: Path, among: dict[str, tuple[str, ...]] = FORMATS) -> str | None:
    suffix = uncompressed(path).suffix.lower()
    return next((name for name, suffixes in among.items() if suffix in suffixes), None)
