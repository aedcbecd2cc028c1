"""docs/output.md and docs/batch.md against the code."""

import re
from pathlib import Path

import pyarrow.parquet as pq
import pytest
import yaml

from cartsfit.spec.schema import SlurmSpec
from cartsfit.store.status import STATES

DOCS = Path(__file__).parents[2] / "docs"


def section(page, heading):
    return (DOCS / page).read_text().split(f"# {heading}\n")[1].split("\n## ")[0]


def listed(page, heading):
    """The names in the first column of a section's table."""
    cells = re.findall(r"^\| (`.*?) \|", section(page, heading), re.MULTILINE)
    return [name for cell in cells for name in re.findall("`(.*?)`", cell)]


def code(page, heading, language):
    return re.search(f"```{language}\n(.*?)```", section(page, heading), re.DOTALL)[1]


def test_the_paths_are_those_of_a_fit(grouped):
    patterns = listed("output.md", "The output folder")
    assert all(any(grouped.output.glob(pattern)) for pattern in patterns)
    assert {pattern.split("/")[0] for pattern in patterns} == {path.name for path in grouped.output.iterdir()}


@pytest.mark.parametrize(
    ("heading", "path"),
    [
        ("Draws of people", "draws/participants"),
        ("Draws of groups", "draws/groups"),
        ("Summary", "summary.parquet"),
        ("Contrasts", "contrasts.parquet"),
        ("Effects", "effects.parquet"),
        ("Correlations", "correlations.parquet"),
        ("People", "people.parquet"),
    ],
)
def test_the_columns_are_those_of_the_tables(grouped, heading, path):
    parameters = set(pq.read_table(grouped.output / "summary.parquet")["parameter"].to_pylist())
    found = [
        re.sub(r".*?(_mu|_sigma|)$", r"<parameter>\1", name, count=1) if name in parameters else name
        for name in pq.read_table(grouped.output / path).column_names
    ]
    assert listed("output.md", heading) == list(dict.fromkeys(found))


def test_the_keys_are_those_of_the_manifest(grouped):
    manifest = grouped.manifest()
    assert set(listed("output.md", "Manifest")) == set(manifest)
    assert set(listed("output.md", "Units in the manifest")) == set(manifest["units"][0])


def test_the_python_example_runs(reference, monkeypatch):
    monkeypatch.chdir(reference.folder)
    names = {}
    exec(code("output.md", "Reading the results", "python"), names)
    stored = names["summary"].query("level == 'participant' and parameter == 't0'").set_index("participant")
    assert names["quantiles"][0.5].to_dict() == pytest.approx(stored["median"].to_dict())


def test_the_states_and_the_slurm_block_are_those_of_the_code():
    assert tuple(listed("batch.md", "Interruptions")) == STATES
    block = yaml.load(code("batch.md", "SLURM", "yaml"), yaml.BaseLoader)["slurm"]
    assert SlurmSpec.model_validate(block).model_fields_set == set(SlurmSpec.model_fields)
