"""The names of the files in a results folder."""

import re
import unicodedata

from cartsfit.store.identity import digest

MANIFEST = "manifest.json"
ORIGIN = "state/origin.json"
PARTIAL_SUMMARY = "summary.partial.parquet"
# What is made from all units together. Make targets come first, since they are removed first.
MAIN_TABLES = (
    MANIFEST,
    "summary.parquet",
    PARTIAL_SUMMARY,
    "contrasts.parquet",
    "effects.parquet",
    "correlations.parquet",
    "people.parquet",
    "derived/group_draws.parquet",
)
TABLES = (*MAIN_TABLES, "derived/*")
# What later commands make of the draws.
ANALYSES = (
    "report.html",
    "figures/*",
    "figures/.figures",
    "predictions*.parquet",
    "comparison.parquet",
    "sensitivity.parquet",
)
# What needs no fit.
RECOVERY = "recovery*.parquet"
PRIOR_PREDICTIONS = "prior_predictions*.parquet"
UNIT_FILES = ("draws/*/*", "state/units/*")

# In a table's metadata.
DIGEST_KEY = b"cartsfit_digest"  # of the fit that it was made from
NAME_KEY = b"cartsfit_name"  # its name within the folder


def file_stem(name: str, condition: str | None) -> str:
    """Readable, harmless in any shell or file system, and different for different labels."""
    letters = unicodedata.normalize("NFKD", f"{name} {condition or ''}").encode("ascii", "ignore").decode()
    readable = "-".join(re.findall("[A-Za-z0-9]+", letters))[:40]
    # Parquet readers pass over names that start with an underscore.
    return f"{readable or 'unit'}_{digest([name, condition])[:12]}"
