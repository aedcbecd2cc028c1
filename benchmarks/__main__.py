"""Measure, and rewrite the tables in docs/benchmarks.md. Usage: python -m benchmarks [PART...]"""

import importlib
import re
import sys
from pathlib import Path

import cartsfit.cli.main  # noqa: F401 (holds BLAS to one thread, as the command does)

PAGE = Path(__file__).parents[1] / "docs" / "benchmarks.md"
MODULES = {
    "stan": "peer_stan",
    "release": "pooled",
    "players": "pooled",
    "covariates": "pooled",
    "switching": "peers",
    "tcm": "peers",
    "likelihood": "likelihood",
    "options": "likelihood",
    "classic": "likelihood",
    "study": "commands",
    "thousand": "commands",
    "sizes": "commands",
    "wide": "wide",
    "cores": "commands",
    "start": "commands",
}

for part in sys.argv[1:] or MODULES:
    if part not in MODULES:
        sys.exit(f"the parts are: {', '.join(MODULES)}")
    table = getattr(importlib.import_module(f"benchmarks.{MODULES[part]}"), part)()
    print(table, flush=True)
    # A table that an earlier release measured says so on the line after it.
    before, after = re.split(rf"(?<=<!-- {part} -->\n)(?:\n?\|.*\n)*(?:\n\*Release .*\n)?", PAGE.read_text())
    PAGE.write_text(before + table + after)
