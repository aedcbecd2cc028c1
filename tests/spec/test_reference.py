"""docs/spec.md and the JSON Schema say what the code does."""

import re
import typing

import pytest

from cartsfit.models.loading import BUILT_IN
from cartsfit.spec import schema
from cartsfit.spec.loading import load_spec
from cartsfit.spec.priors import FAMILIES
from cartsfit.trials.source import MAX_TRIALS
from tests.spec.json_schema import FILE, options_of, schema_text

MANUAL = FILE.with_name("spec.md").read_text()
ROWS = dict(re.findall(r"^\| `([a-z_.<>0]+)` \| (.*?) ?\|", MANUAL, re.MULTILINE))


def section_in(annotation):
    if isinstance(annotation, type) and issubclass(annotation, schema.Section):
        return annotation
    return next(filter(None, map(section_in, typing.get_args(annotation))), None)


def fields_of(section, prefix=""):
    for name, field in section.model_fields.items():
        if inner := section_in(field.annotation):
            yield from fields_of(inner, prefix + name + ("." if inner is field.annotation else ".<name>."))
        else:
            yield prefix + name, field


FIELDS = {key: field for key, field in fields_of(schema.Spec) if key != "path"}


def test_the_manual_lists_every_key_and_no_other():
    assert set(ROWS) == set(FIELDS)


@pytest.mark.parametrize("key", FIELDS)
def test_the_manual_gives_each_default(key):
    field = FIELDS[key]
    assert (ROWS[key] == "required") == field.is_required()
    if isinstance(field.default, int | str):
        assert ROWS[key] == f"`{str(field.default).lower()}`"


@pytest.mark.parametrize("model", BUILT_IN)
def test_the_manual_lists_each_models_options(model):
    line = re.search(rf"^\| \[`{model}`\].*", MANUAL, re.MULTILINE)[0]
    assert set(re.findall(r"`(\w+)`", line)) == {model, *options_of(model).model_fields}


def test_the_manual_lists_the_priors_and_the_limits():
    for name, family in FAMILIES.items():
        assert f"`{name}({', '.join(family.arguments)})`" in MANUAL
    limits = [value for name, value in vars(schema).items() if name.startswith("MAX_")]
    for limit in (*limits, MAX_TRIALS):
        assert f" {limit:,} " in MANUAL.partition("## Limits")[2]


def test_the_manuals_example_loads(tmp_path):
    path = tmp_path / "example.yaml"
    path.write_text(re.search(r"```yaml\n(.*?)```", MANUAL, re.DOTALL)[1])
    assert load_spec(path).parameters["kappa"].fixed == 1


def test_the_json_schema_is_current():
    assert FILE.read_text() == schema_text(), "run: python -m tests.spec.json_schema"
