"""What a stored result was computed from, so that results of different inputs never mix."""

import hashlib
import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cartsfit.fitting.study import Study
    from cartsfit.fitting.units import Unit
    from cartsfit.spec.schema import Spec
    from cartsfit.trials import Person

# A run can go on when these rise, so they belong to each unit's stamp and not to the settings.
LENGTHS = ("iterations", "max_iterations")
SECTIONS = ("options", "parameters", "sampler")  # of the settings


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


def sealed(content: dict[str, Any]) -> dict[str, Any]:
    return {**content, "checksum": digest(content)[:16]}


def unsealed(content: Any) -> dict[str, Any] | None:
    """What was sealed, or None if it has changed since. Format 1 had no seals."""
    if not isinstance(content, dict):
        return None
    inside = {key: value for key, value in content.items() if key != "checksum"}
    return inside if "checksum" not in content or content["checksum"] == sealed(inside)["checksum"] else None


def settings_of(study: Study) -> dict[str, Any]:
    """All of the spec that decides the draws for given data, as JSON reads it back."""
    sampler = study.spec.sampler.model_dump(exclude=set(LENGTHS))
    return json.loads(json.dumps({**study.resolved(), "sampler": sampler}))


def said_in(spec: Spec) -> list[str]:
    """The keys of the settings that the spec does not leave to a default."""
    plain = spec.model_fields_set - {"path", "model", "data", "output", "slurm", "simulate", *SECTIONS}
    sections = zip(SECTIONS, (spec.options, spec.parameters, spec.sampler.model_fields_set), strict=True)
    nested = [f"{section}.{key}" for section, keys in sections for key in keys]
    return sorted([*plain, *nested, *["rt_min"] * (spec.data.rt_min is not None)])


def stamps_of(
    study: Study, units: list[Unit], shared: object, fingerprint: Callable[[Person], str]
) -> dict[Unit, Stamp]:
    """`shared` is what all units depend on, and `fingerprint` a digest of a person's data."""
    sampler, common = study.spec.sampler, digest(shared)

    def inputs(unit: Unit) -> str:
        return digest(
            [common, [(one.participant, one.group, one.condition, fingerprint(one)) for one in unit.people]]
        )

    return {
        unit: Stamp(inputs(unit), study.versions, sampler.iterations, sampler.max_iterations)
        for unit in units
    }


def recovery_digest(study: Study) -> str:
    """Of all that a recovery depends on. With `simulate.groups` it does not use the data."""
    people = () if study.spec.simulate.groups else study.people
    data = [(one.participant, one.group, one.condition, study.fingerprint(one)) for one in people]
    return digest(
        [settings_of(study), study.model.source_digest, study.spec.simulate.model_dump(mode="json"), data]
    )


def differences(stored: Any, asked: Any, key: str = "") -> Iterator[str]:
    """One line for each key at which two nested mappings differ."""
    if isinstance(stored, dict) and isinstance(asked, dict):
        for name in {**stored, **asked}:
            yield from differences(stored.get(name), asked.get(name), f"{key}.{name}".lstrip("."))
    elif stored != asked:
        yield f"{key}: {_show(stored)} there, {_show(asked)} now"


def _show(value: object) -> str:
    return "not set" if value is None else json.dumps(value, ensure_ascii=False)
