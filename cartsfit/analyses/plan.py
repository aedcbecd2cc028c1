"""The trials of a study that is to be simulated: a built-in design or the user's own, and what is added."""

import math
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cartsfit.errors import InputError
from cartsfit.fitting.study import Study, load_study
from cartsfit.models.base import Columns, Model
from cartsfit.models.loading import load_model
from cartsfit.spec.priors import Prior
from cartsfit.spec.schema import DataSpec, SimulateSpec, Spec
from cartsfit.spec.validation import suggest, validate
from cartsfit.trials import Column, Source, names_in, open_source
from cartsfit.trials.exporting import labelled
from cartsfit.trials.opening import TableData
from cartsfit.trials.records import COUNTERS, about
from cartsfit.trials.source import IDENTIFIERS, MAX_TRIALS

DEFAULT_PEOPLE = 20
_SLICES = 101  # draws behind each value of a covariate
People = Mapping[str, Mapping[str, str]]  # by participant: their group, and any covariates


def plan_of(spec: Spec, rng: np.random.Generator) -> Study:
    """With `simulate.groups` on the built-in design, and else on the data's."""
    return built_in_design(spec, rng) if spec.simulate.groups else own_design(spec, rng)


def built_in_design(spec: Spec, rng: np.random.Generator, people: People | None = None) -> Study:
    """`data.exclude` is about the real files, and does not apply."""
    kind, asked = load_model(spec), spec.simulate
    options = validate(kind.Options, spec.options, "options")
    if (asked.games and kind.segment == "block") or (asked.blocks and kind.segment == "game"):
        raise InputError(f"simulate: this model's trials come in {kind.segment}s: write '{kind.segment}s'")
    people, conditions = people or _numbered_people(asked), list(asked.conditions) or [""]
    tables = []
    for participant, own in people.items():
        for condition in conditions:
            design = _one_sequence(kind, options, asked, rng)
            size = len(next(iter(design.values())))
            _refuse_past_limit(size * len(people) * len(conditions))
            labels = {"participant": participant, "group": own["group"], "condition": condition}
            columns = {
                name: labelled(np.zeros(size, np.int8), [label]) for name, label in labels.items() if label
            }
            for name, values in design.items():
                columns[name] = pa.array(values).dictionary_encode() if values.dtype.kind in "UO" else values
            tables.append(pa.table(columns))
    table = pa.concat_tables(tables)
    for name in set(added_columns(asked)) & set(table.column_names):
        raise InputError(f"simulate: the design has a column {name!r} already")
    table = _with_variables(table, asked, rng, people)
    filters = spec.data.model_dump(include={"rt_min", "score_where", "keep_rows", "include"})
    return _load_plan(spec, TableData(path=Path("the plan"), table=table, **filters))


def _numbered_people(asked: SimulateSpec) -> People:
    sizes = {label: group.people for label, group in asked.groups.items()} or {"all": DEFAULT_PEOPLE}
    groups = [label for label, size in sizes.items() for _ in range(size)]
    digits = max(2, len(str(len(groups))))
    return {f"s{number:0{digits}}": {"group": group} for number, group in enumerate(groups, 1)}


def _one_sequence(kind: type[Model], options: Any, asked: SimulateSpec, rng: np.random.Generator) -> Columns:
    segments, has_design = asked.blocks or asked.games, kind.design.__qualname__ != Model.design.__qualname__
    if has_design and asked.trials and kind.segment:
        raise InputError("simulate.trials: this model has a design of its own, in 'blocks' or 'games'")
    if has_design and not asked.trials:
        return kind.design(rng, options, segments=segments)
    if not asked.trials:
        raise InputError(
            "this model has no design of its own: give simulate.trials and simulate.factors, or leave out"
            " simulate.groups to use your data's"
        )
    _refuse_past_limit(size := asked.trials * (segments or 1))
    segment, trial = np.divmod(np.arange(size), asked.trials)
    return {**({"game" if asked.games else "block": segment + 1} if segments else {}), "trial": trial + 1}


def _refuse_past_limit(trials: int) -> None:
    if trials > MAX_TRIALS:
        raise InputError(f"simulate: about {trials:,} trials is over the limit of {MAX_TRIALS:,}")


def own_design(spec: Spec, rng: np.random.Generator) -> Study:
    """The spec's own trials, which need no outcomes. The `simulate` block adds only what they lack."""
    source, asked = open_source(spec.data), spec.simulate
    repeated = bool(asked.conditions) and not source.has("condition")
    lacks_outcomes = load_model(spec).stand_ins(spec, source) is not None
    if not (repeated or lacks_outcomes) and all(map(source.has, added_columns(asked))):
        return load_study(spec, extra=kept_columns(spec))
    table = _whole_table(source)
    if repeated:
        _refuse_past_limit(len(table) * len(asked.conditions))
        table = pa.concat_tables(
            table.append_column("condition", pa.repeat(label, len(table))) for label in asked.conditions
        )
    table = _with_variables(table, asked, rng, {})
    filters = spec.data.model_dump(exclude={"participants", "columns", "values"})
    return _load_plan(spec, TableData(table=table, **filters))


def _whole_table(source: Source) -> pa.Table:
    """Under our names and values. A column that cannot be read is missed only if it is needed."""
    names = list(dict.fromkeys([*source.names, *(source.people.names if source.people else ())]))
    with suppress(InputError):
        source.load(names)
    columns = {}
    for name in names:
        with suppress(InputError):
            columns[name] = source.cells(name)
    columns["participant"] = source.cells("participant")
    return pa.table({name: cells.values.take(cells.index) for name, cells in columns.items()})


def _load_plan(spec: Spec, data: TableData) -> Study:
    """An outcome that is still to be drawn gets a stand-in, if a filter or the model has to read it."""
    kind, source, table = load_model(spec), open_source(data), data.table
    stand_ins = kind.stand_ins(spec, source)
    columns, options = stand_ins or ({}, {})
    if stand_ins:
        columns |= {name: 1.0 for name in _filtered(data) if name in kind.outcomes and not source.has(name)}
    for name, value in columns.items():
        table = table.append_column(name, pa.repeat(value, len(table)))
    data = data.model_copy(update={"table": table, "rt_unit": "s" if "rt" in columns else data.rt_unit})
    spec = spec.model_copy(update={"data": data, "options": spec.options | options})
    return load_study(spec, extra=kept_columns(spec), planned=stand_ins is not None)


def _filtered(data: DataSpec) -> list[str]:
    with about("data"):
        return [*names_in(data.score_where or "1"), *names_in(data.keep_rows or "1"), *data.include]


def covariates_of(asked: SimulateSpec) -> list[str]:
    names = (name for each in (asked, *asked.groups.values()) for name in each.covariates)  # type: ignore[attr-defined]
    return list(dict.fromkeys(names))


def added_columns(asked: SimulateSpec) -> list[str]:
    return [*covariates_of(asked), *asked.factors]


def kept_columns(spec: Spec) -> list[Column]:
    """What a simulated table needs besides the model's columns, to be fitted as the real one is."""
    names = dict.fromkeys([*COUNTERS, *added_columns(spec.simulate), *_filtered(spec.data)])
    ours = (*IDENTIFIERS, *load_model(spec).outcomes)
    return [Column(name, "auto", required=False, nullable=True) for name in names if name not in ours]


def _with_variables(
    table: pa.Table, asked: SimulateSpec, rng: np.random.Generator, given: People
) -> pa.Table:
    """Covariates are balanced in each group, and factors in each person and condition."""
    for name in added_columns(asked):
        if name in IDENTIFIERS:
            raise InputError(f"simulate: {name!r} comes from simulate.groups or simulate.conditions")
        if added_columns(asked).count(name) > 1:
            raise InputError(f"simulate: {name!r} is both a covariate and a factor")
    source = Source.from_table(table)
    covariates = [name for name in covariates_of(asked) if not source.has(name)]
    factors = {name: each for name, each in asked.factors.items() if not source.has(name)}
    if not covariates and not factors:
        return table
    who = table.select([name for name in IDENTIFIERS if name in table.column_names]).to_pandas()
    columns = {name: np.full(len(table), None) for name in (*covariates, *factors)}
    for group, members in who.groupby(who.get("group", np.full(len(who), "all")), observed=True, sort=False):
        variables = asked.covariates | (asked.groups[group].covariates if group in asked.groups else {})
        for name in set(covariates) - set(variables):
            hint = suggest(name, variables)
            raise InputError(f"simulate: group {group!r} has no covariate {name!r}, as another has{hint}")
        person, labels = members["participant"].factorize(use_na_sentinel=False)
        drawn = _draw({name: variables[name] for name in covariates}, len(labels), _SLICES, rng)
        for name, values in drawn.items():
            values = [
                given.get(label, {}).get(name, value) for label, value in zip(labels, values, strict=True)
            ]
            columns[name][members.index] = np.array(values, object)[person]
    for rows in who.groupby(list(who), observed=True, sort=False).indices.values() if factors else ():
        for name, values in _draw(factors, len(rows), 1, rng).items():
            columns[name][rows] = values
    for name, values in columns.items():
        table = table.append_column(name, pa.array(values, pa.string()))
    return table


def _draw(
    variables: Mapping[str, Prior | tuple[str, ...]], count: int, slices: int, rng: np.random.Generator
) -> dict[str, Any]:
    """As text. Levels are crossed and equally common. With `slices`, numbers are near their quantiles."""
    levels = {name: each for name, each in variables.items() if not isinstance(each, Prior)}
    if (cells := math.prod(map(len, levels.values()))) > MAX_TRIALS:
        raise InputError(f"simulate: {cells:,} combinations of levels is over the limit of {MAX_TRIALS:,}")
    codes = rng.permutation(np.resize(rng.choice(cells, min(cells, count), replace=False), count))
    drawn: dict[str, Any] = {}
    for name, each in variables.items():
        if isinstance(each, Prior):
            numbers = np.sort(each.draw(rng, count * slices))[slices // 2 :: slices]
            drawn[name] = np.char.mod("%.6g", rng.permutation(numbers))
        else:
            codes, own = np.divmod(codes, len(each))
            drawn[name] = np.array(each)[own]
    return drawn
