"""Writes the spec's JSON Schema, for editors: `python -m tests.spec.json_schema`."""

import json
from pathlib import Path

from cartsfit.models.loading import BUILT_IN, load_model
from cartsfit.spec.schema import Spec

FILE = Path(__file__).parents[2] / "docs" / "spec.schema.json"


def options_of(model):
    return load_model(Spec.model_construct(model=model)).Options


def without_titles(schema):
    if isinstance(schema, dict):
        return {key: without_titles(value) for key, value in schema.items() if key != "title"}
    return [without_titles(each) for each in schema] if isinstance(schema, list) else schema


def schema_text():
    schema = Spec.model_json_schema()
    schema["required"] = [key for key in schema["required"] if key in schema["properties"]]
    del schema["properties"]["output"]["default"]
    schema["properties"]["model"]["anyOf"] = [{"enum": list(BUILT_IN)}, {"pattern": r"\.py$"}]
    schema["allOf"] = [
        {
            "if": {"properties": {"model": {"const": model}}},
            "then": {"properties": {"options": options_of(model).model_json_schema()}},
        }
        for model in BUILT_IN
    ]
    header = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": "cartsfit spec"}
    return json.dumps(header | without_titles(schema), indent=2) + "\n"


if __name__ == "__main__":
    FILE.write_text(schema_text())
