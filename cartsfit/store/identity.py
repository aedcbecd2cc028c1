"""What a stored result was computed from, so that results of different inputs never mix."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cartsfit.fitting.study import Study
    from cartsfit.fitting.units import Unit

# A run can go on when these rise, so they belong to each unit's stamp and not to the settings.
LENGTHS = ("iterations", "max_iterations")


@dataclass(frozen=True)
class Stamp:
    """The inputs of one unit's run."""

    inputs: str  # a digest of the settings, the unit's data and the user's model file
    code: str  # the versions of the code that fitted it
    iterations: int
    max_iterations: int

    def leads_to(self, asked: Stamp) -> bool:
        """Whether a run with this stamp can go on to give what is asked."""
        same = (self.inputs, self.code) == (asked.inputs, asked.code)
        return same and self.iterations <= asked.iterations and self.max_iterations <= asked.max_iterations

    def differences(self, asked: Stamp) -> list[str]:
        if self.inputs != asked.inputs:
            return ["its data, spec or model file changed"]
        lengths = [{key: getattr(stamp, key) for key in LENGTHS} for stamp in (self, asked)]
        code = ["fitted with another version of the model's code"] if self.code != asked.code else []
        return [*differences(lengths[0], lengths[1], "sampler"), *code]


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


def settings_of(study: Study) -> dict[str, Any]:
    """All of the spec that decides the draws for given data, as JSON reads it back."""
    sampler = study.spec.sampler.model_dump(exclude=set(LENGTHS))
    return json.loads(json.dumps({**study.resolved(), "sampler": sampler}))


def data_settings_of(study: Study) -> dict[str, Any]:
    """The spec's `data` block, with paths relative to the spec file."""
    data = study.spec.data.model_dump(mode="json", exclude={"rt_min"})
    for key in ("path", "participants"):
        if data[key] is not None:
            data[key] = _from_spec(study, data[key])
    return data


def data_hashes_of(study: Study) -> dict[str, str]:
    return {_from_spec(study, path): content for path, content in study.trials.hashes.items()}


def _from_spec(study: Study, path: str) -> str:
    return os.path.relpath(path, study.spec.path.parent)


def stamps_of(study: Study, units: list[Unit]) -> dict[Unit, Stamp]:
    model, sampler = study.spec.model, study.spec.sampler
    source = Path(model).read_bytes().splitlines() if model.endswith(".py") else []
    shared, code = digest([settings_of(study), [line.hex() for line in source]]), study.versions

    def inputs(unit: Unit) -> str:
        people = [(one.participant, one.group, one.condition, study.fingerprint(one)) for one in unit.people]
        return digest([shared, people])

    return {unit: Stamp(inputs(unit), code, sampler.iterations, sampler.max_iterations) for unit in units}


def differences(stored: Any, asked: Any, key: str = "") -> Iterator[str]:
    """One line for each key at which two nested mappings differ."""
    if isinstance(stored, dict) and isinstance(asked, dict):
        for name in {**stored, **asked}:
            yield from differences(stored.get(name), asked.get(name), f"{key}.{name}".lstrip("."))
    elif stored != asked:
        yield f"{key}: {_show(stored)} there, {_show(asked)} now"


def _show(value: object) -> str:
    return "not set" if value is None else json.dumps(value, ensure_ascii=False)
