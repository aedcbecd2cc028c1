"""Stand-ins for the outcomes that a plan lacks, which its filters or a regression's formula name."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from cartsfit.design.group import INTERCEPT
from cartsfit.errors import InputError
from cartsfit.fitting.study import Study
from cartsfit.models.loading import load_model
from cartsfit.spec.schema import Spec
from cartsfit.spec.validation import validate
from cartsfit.trials import Person, Source, names_in
from cartsfit.trials.opening import TableData
from cartsfit.trials.records import about

_FROM_RESPONSE = ("old", "correct")  # what a regression derives on CAR trials


def lacks_outcomes(spec: Spec, source: Source) -> bool:
    if load_model(spec).outcomes:
        return not any(map(source.has, ("rt", "response")))
    _, name = _regression(spec)
    return not source.has(name) and not (name in _FROM_RESPONSE and source.has("response"))


def with_placeholders(spec: Spec, data: TableData) -> Spec:
    source, options, values = Source.from_table(data.table), spec.options, dict[str, Any]()
    if outcomes := load_model(spec).outcomes:
        with about("data"):
            named = [*names_in(data.score_where or "1"), *names_in(data.keep_rows or "1")]
        values = {name: 1.0 for name in outcomes if name in named and not source.has(name)}
    else:
        regression, name = _regression(spec)
        family = regression.options.family or ("logistic" if name in _FROM_RESPONSE else "linear")
        options = {**options, "family": family}
        if name in _FROM_RESPONSE and source.has("item_a"):
            values["response"] = "old"
        else:
            values[name] = _typical_outcome(spec, regression) if family == "linear" else 1.0
    table = data.table
    for name, value in values.items():
        table = table.append_column(name, pa.repeat(value, len(table)))
    data = data.model_copy(update={"table": table, "rt_unit": "s" if "rt" in values else data.rt_unit})
    return spec.model_copy(update={"data": data, "options": options})


def without_placeholders(study: Study, person: Person, twin: Person) -> Person:
    """A regression draws only the trials that it scores."""
    if not study.model.planned or study.model.outcomes:
        return twin
    blanked = {
        name: np.where(study.scored(person), drawn, np.nan if drawn.dtype.kind == "f" else -1)
        for name, drawn in twin.columns.items()
        if drawn is not person.columns[name]
    }
    return replace(twin, columns={**twin.columns, **blanked})


def _regression(spec: Spec) -> tuple[Any, str]:
    """The model, with its formula read, and the column behind its outcome."""
    kind = load_model(spec)
    regression: Any = kind(spec.model, validate(kind.Options, spec.options, "options"))
    regression.read_columns(Source.from_table(pa.table({"participant": ["1"]})))
    return regression, next(iter(regression.outcome_variables), "participant")


def _typical_outcome(spec: Spec, regression: Any) -> float:
    """The intercept, which should pass any bound on the outcome."""
    from cartsfit.design.formula import parse
    from cartsfit.models.regression.model import SCALES

    asked = spec.simulate
    given = {name: each.fixed for name, each in spec.parameters.items() if each.fixed is not None}
    for values in (*(each.values for each in asked.groups.values()), asked.values):
        given |= values
    given |= asked.effects.get("outcome", {})
    has_intercept = "1" in map(str, parse(regression.right))
    if "residual_sd" not in given or (has_intercept and INTERCEPT not in given):
        raise InputError(
            f"simulate: with no data, nothing says what scale {regression.left} has. Give simulate.values"
            " for Intercept and residual_sd, or set options.family: logistic"
        )
    terms = [value for name, value in given.items() if name != "residual_sd"]
    scale = SCALES[regression._source[0] if regression._source else ""]
    with np.errstate(over="ignore"):
        return float(scale[1](given.get(INTERCEPT, np.mean(terms or 1.0))))
