"""What the spec and the model choose for each parameter, before any unit's trials are looked at."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cartsfit.design.group import INTERCEPT
from cartsfit.design.parameters import Parameter, changed
from cartsfit.errors import InputError
from cartsfit.spec.schema import ParameterSpec, Spec, TermSpec
from cartsfit.spec.validation import suggest
from cartsfit.trials.records import about

_NOTHING = ParameterSpec.model_construct()
_GUESS_RATE = "contaminant"


@dataclass(frozen=True)
class Choice:
    default: Parameter  # as the model has it
    parameter: Parameter  # with the spec's changes
    written: ParameterSpec
    formula: str | None
    source: str  # the key that the formula comes from

    @property
    def name(self) -> str:
        return self.parameter.name

    @property
    def has_terms(self) -> bool:
        return self.parameter.outcome or self.formula not in (None, "1")

    def key(self, term: str) -> str:
        """Where the spec writes a term's priors."""
        return f"parameters.{term}" if self.parameter.outcome else f"parameters.{self.name}.terms.{term}"

    def value_name(self, term: str) -> str:
        if self.parameter.outcome:
            return term
        return self.name if term == INTERCEPT else f"{self.name}:{term}"

    def resolved(self, values: Mapping[str, Parameter]) -> dict[str, Any]:
        """Entries of a spec's `parameters`. Priors that are scaled by the data are left to their default."""
        terms = {term: _priors_in(spec) for term, spec in self.written.terms.items() if _priors_in(spec)}
        if self.parameter.outcome:
            return terms
        plain = not (self.has_terms or self.parameter.from_data)
        own: dict[str, Any] = values[self.name].resolved() if plain else _priors_in(self.written)
        own |= {key: value for key, value in (("formula", self.formula), ("terms", terms)) if value}
        return {self.name: own} if own else {}


def _priors_in(spec: TermSpec) -> dict[str, Any]:
    return spec.model_dump(include={"fixed", "mu", "sigma", "variance", "prior"}, exclude_none=True)


def formula_source(parameter: Parameter) -> str:
    """Of the formula that the model gives it."""
    return "options.formula" if parameter.outcome else f"the model's formula for {parameter.name}"


def written_formulas(spec: Spec) -> dict[str, str]:
    """By key."""
    own = {f"parameters.{name}.formula": each.formula for name, each in spec.parameters.items()}
    return {key: text for key, text in {"formula": spec.formula, **own}.items() if text is not None}


def variables_in(formulas: Mapping[str, str]) -> dict[str, str]:
    """Each column that these formulas name, with the first key that does."""
    found: dict[str, str] = {}
    for key, text in formulas.items():
        from cartsfit.design.formula import variables_of

        with about(key):
            found |= {name: key for name in variables_of(text) if name not in found}
    return found


def choices_of(
    parameters: Sequence[Parameter], spec: Spec, pooling: str, named: Iterable[str]
) -> list[Choice]:
    """`named` are the columns that some formula names."""
    written = _by_parameter(parameters, spec)
    choices = [_choice(each, written.get(each.name, _NOTHING), spec, pooling) for each in parameters]
    if spec.formula is not None and not any(choice.source == "formula" for choice in choices):
        raise InputError("formula: no parameter is left to take it: each is fixed, unpooled or has its own")
    return [_with_condition(each, pooling) for each in choices] if "condition" in named else choices


def _by_parameter(parameters: Sequence[Parameter], spec: Spec) -> dict[str, ParameterSpec]:
    """A regression's terms stand among the parameters, and are moved under its outcome."""
    names, written = [each.name for each in parameters], dict(spec.parameters)
    others = {name: written.pop(name) for name in spec.parameters if name not in names}
    outcome = next((each.name for each in parameters if each.outcome), None)
    if outcome is None:
        for name in others:
            hint = suggest(name, names) or f" (with these options and data it has: {', '.join(names)})"
            raise InputError(f"parameters: the model has no parameter {name!r}{hint}")
        return written
    if outcome in written:  # only its `rope` means anything, unless a column is called the same
        own = written.pop(outcome)
        others |= {outcome: own} if _priors_in(own) or own.formula or own.terms else {}
    misplaced = [f"parameters.{name}" for name, each in others.items() if each.formula or each.terms]
    for key in misplaced + ["formula"] * (spec.formula is not None):
        raise InputError(f"{key}: a regression's terms all go in options.formula, as in 'rt ~ age * x'")
    rope = spec.parameters.get(outcome, _NOTHING).rope
    return written | {outcome: _NOTHING.model_copy(update={"terms": others, "rope": rope})}


def _choice(default: Parameter, written: ParameterSpec, spec: Spec, pooling: str) -> Choice:
    key = f"parameters.{default.name}"
    formula, source = default.formula, formula_source(default)
    if written.formula is not None:
        formula, source = written.formula.strip(), f"{key}.formula"
        default = replace(default, fixed=None, pooled=default.pooled or formula != "1")
    parameter = changed(default, written, pooling, key)
    pools = parameter.pooled if pooling == "group" else default.pooled
    if parameter.fixed is not None:
        formula = None
    elif spec.formula is not None and written.formula is None and pools and default.name != _GUESS_RATE:
        formula, source = " + ".join(filter(None, [formula, spec.formula.strip()])), "formula"
    return Choice(default, parameter, written, formula, source)


def _with_condition(choice: Choice, pooling: str) -> Choice:
    """Else a change in one parameter would show in whichever other has the term."""
    parameter = choice.parameter
    pools = parameter.pooled if pooling == "group" else choice.default.pooled and parameter.fixed is None
    if not pools or parameter.outcome or choice.source == "formula" or choice.written.formula is not None:
        return choice
    formula = " + ".join(filter(None, [choice.formula, "condition"]))
    return replace(choice, formula=formula, source=f"parameters.{choice.name}, which gets the term condition")
