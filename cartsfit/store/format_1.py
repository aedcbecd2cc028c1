"""Results of releases 0.1.0 and 0.2.0, which open as they are but cannot be added to."""

import hashlib
import json
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cartsfit.errors import RunError
from cartsfit.models.loading import load_model
from cartsfit.store.identity import Stamp, stamps_of
from cartsfit.store.provenance import data_settings_of
from cartsfit.store.results import Store

if TYPE_CHECKING:
    from cartsfit.fitting.study import Study
    from cartsfit.fitting.units import Unit
    from cartsfit.spec.schema import Spec
    from cartsfit.trials import Person

LENGTHS = {"iterations": 2500, "max_iterations": 10_000}


def migrated(settings: dict[str, Any], spec: Spec) -> dict[str, Any]:
    """Stored settings in today's keys, with what then went without saying."""
    options = settings["options"]
    if "deadline" in load_model(spec).Options.model_fields:  # races had none, and did not score timeouts
        options = {"deadline": "none", **options}
    independent = {"correlations": "none"} if settings["model"] == "regression" else {}
    return {**settings, "options": options, "priors": "published", **independent}


class Format1Store(Store):
    format_version = 1

    def _stamps(self) -> dict[Unit, Stamp]:
        model = self.study.spec.model
        source = Path(model).read_bytes().splitlines() if model.endswith(".py") else []
        shared = [self.settings, [line.hex() for line in source]]
        stamps = stamps_of(self.study, self.units, shared, lambda person: _fingerprint(self.study, person))
        # Today's code may read the same files into other arrays. Only a stamp covers a model file, though.
        if not source and self._has_the_same_files():
            for unit, stamp in stamps.items():
                if record := self.files.read_record(unit):
                    stamps[unit] = replace(stamp, inputs=record.stamp.inputs)
        return stamps

    def _has_the_same_files(self) -> bool:
        """A fit removed its manifest before it changed any draw, so a manifest speaks for them all."""
        try:
            manifest = self.files.read_manifest()
        except RunError:
            return False
        stored, data = manifest["spec"]["data"], data_settings_of(self.study.spec)
        hashes = [
            sorted((Path(name).name, content) for name, content in each.items())
            for each in (manifest["data_hashes"], self.study.trials.hashes)
        ]
        units = {(one["condition"], *one["participants"]) for one in manifest["units"]}
        return (
            hashes[0] == hashes[1]
            and all(stored[key] == data[key] for key in ("columns", "values", "rt_unit"))
            and units == {(unit.condition, *(one.participant for one in unit.people)) for unit in self.units}
        )

    def stored_spec(self) -> dict[str, Any]:
        spec = super().stored_spec()
        return spec | {"data": {key: spec["data"][key] for key in self.origin["data"]}}


def _fingerprint(study: Study, person: Person) -> str:
    """`Study.fingerprint` as it was, which must stay so here."""
    scored = study.scored(person)
    content = hashlib.sha256(person.starts.astype("<i8").tobytes() + scored.tobytes())
    content.update(study.model.from_others(person, scored).encode())
    for name in sorted({column.name for column in study.columns} & set(person.columns)):
        values = person.columns[name]
        if name in person.levels:
            codes, values = np.unique(values, return_inverse=True)
            content.update(
                json.dumps([person.levels[name][code] if code >= 0 else "" for code in codes]).encode()
            )
        content.update(name.encode() + np.nan_to_num(values.astype("<f8"), nan=-1e300).tobytes())
    return content.hexdigest()
