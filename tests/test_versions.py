import json

import pytest

from tests import pins

PINNED = json.loads(pins.FILE.read_text())


@pytest.mark.parametrize("case", pins.CASES)
def test_nothing_changes_without_its_version(case):
    if case in pins.RUNS and PINNED["cpu"] != pins.CPU:
        pytest.skip(f"draws were pinned on {PINNED['cpu']}, and other CPUs may round differently")
    now = pins.pin_of(case)
    assert now["version"] == PINNED[case]["version"], "run: python -m tests.pins"
    assert pins.same(now, PINNED[case]), "raise SAMPLER_VERSION or the model's version, and pin again"
