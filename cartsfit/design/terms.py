"""A formula's columns in one unit, each a within part times a between part.

Person i has a coefficient for each within part, with the means `loadings @ (covariates[i] * effects)`.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from cartsfit.design.group import INTERCEPT
from cartsfit.design.products import (
    Coding,
    Label,
    Predictors,
    Product,
    coding_of,
    factors_of,
    orthogonal,
    part_of,
    regress,
    shortened,
)
from cartsfit.errors import InputError
from cartsfit.spec.priors import Floats
from cartsfit.trials import Person
from cartsfit.trials.records import Mask, Rows

WITHIN = "_within"


@dataclass(frozen=True, eq=False)
class Terms:
    columns: tuple[str, ...]  # one for each effect
    column_coding: Coding
    is_between: Mask  # [column]: it has a between part
    steps: Floats  # [column]: 1 for a level, and 2 SDs for a number
    # [column, column]: where a main effect's step starts, from the average predictors. NaN for the others.
    step_starts: Floats
    column_means: Floats
    parts: tuple[str, ...]  # the within parts
    part_coding: Coding
    part_means: Floats
    loadings: Floats  # [part, column]
    covariates: Floats  # [person, column]: the between parts
    weights: Floats  # [trial, part], of the unit's people one after another
    notes: tuple[str, ...] = ()


_ONE, _YES = np.ones((1, 1)), np.ones(1, bool)
_PLAIN = Coding(_ONE, ~_YES, _ONE[0], _YES)
# For a parameter with no formula. Its one row of covariates stands for everyone.
INTERCEPT_ONLY = Terms(
    columns=(INTERCEPT,),
    column_coding=_PLAIN,
    is_between=~_YES,
    steps=_ONE[0],
    step_starts=0 * _ONE,
    column_means=_ONE[0],
    parts=(INTERCEPT,),
    part_coding=_PLAIN,
    part_means=_ONE[0],
    loadings=_ONE,
    covariates=_ONE,
    weights=np.empty((0, 1)),
)


def terms_of(
    predictors: Predictors, people: Sequence[Person], scored: Mask, *, classify: bool = True
) -> Terms:
    """Of these people's trials. Without `classify`, every term is within and has no average."""
    if not scored.any():
        raise InputError("no trial is scored, so the data say nothing of any term")
    unit = _Unit(people, scored)
    within = set(predictors.variables)
    if classify:
        within = {label.factor for label, values in predictors.values.items() if unit.varies(values)}
    split = [
        factor
        for factor in predictors.variables
        if classify and factor in within & predictors.numeric and unit.is_mostly_between(predictors, factor)
    ]
    written = list(predictors.columns)
    predictors = _split(predictors, split, unit)
    within = within.difference(split) | {factor + WITHIN for factor in split}
    between = set(predictors.variables) - within
    of_people = {
        label: unit.means(values) for label, values in predictors.values.items() if label.factor in between
    }

    terms = {factors_of(labels) for labels in predictors.columns.values()}
    selections = [*terms, *(term & within for term in terms)]
    needed = [part_of(labels, term) for labels in predictors.columns.values() for term in selections]
    short = shortened(predictors, needed, scored)
    names = list(predictors.columns)
    names = [names[index] for index in orthogonal(short(predictors.columns.values()))[0]]
    if void := [name for name in written if name not in names]:
        if len(people) == 1 and (constant := factors_of(predictors.columns[void[0]]) & between):
            raise InputError(
                f"{min(constant)!r} does not vary within a person who is fitted alone. Such a term needs"
                " several people and pooling: group"
            )
        if apart := factors_of(predictors.columns[void[0]]) & set(split):
            raise InputError(
                f"{min(apart)!r} varies mostly between people, so it is split. Over the {len(people)}"
                f" people's means {void[0]!r} follows from the terms before it, so the data say nothing of it"
            )
        raise InputError(
            f"on the scored trials {void[0]!r} is constant or follows from the terms before it, so the data"
            " say nothing of it"
        )
    columns = [predictors.columns[name] for name in names]
    # A column that is a within part alone comes first, since people's coefficient can then have its name.
    ordered = sorted(columns, key=lambda labels: bool(part_of(labels, between)))
    candidates = [part_of(labels, within) for labels in ordered]
    parts = sorted((candidates[index] for index in orthogonal(short(candidates))[0]), key=bool)

    def of_each(labels: Product) -> Floats:
        return np.prod(
            [np.ones(len(people)), *(of_people[each] for each in part_of(labels, between))], axis=0
        )

    means: dict[Product, float] = {(): 1.0}

    def mean(labels: Product) -> float:
        """Within parts are averaged over the trials, and between parts over the people."""
        if (part := part_of(labels, within)) not in means:
            means[part] = float(np.mean(predictors.on(part, scored)))
        return means[part] * float(of_each(labels)[unit.counts > 0].mean())

    weights = np.empty((len(scored), len(parts)))
    for index, part in enumerate(parts):
        weights[:, index] = predictors.on(part, slice(None))
        unit.fill(weights[:, index], mean(part))
    steps = {
        label: _step(of_people[label][unit.counts > 0] if label in of_people else values[scored])
        for label, values in predictors.values.items()
        if label.factor in predictors.numeric
    }
    coding = coding_of(columns, short, mean, predictors.variables)
    column_means = np.array([mean(labels) for labels in columns])
    return Terms(
        columns=tuple(names),
        column_coding=coding._replace(has_average=coding.has_average & classify),
        is_between=np.array([bool(part_of(labels, between)) for labels in columns]),
        steps=np.array(
            [np.prod([np.ptp(steps.get(label, (0.0, 1.0))) for label in labels]) for labels in columns]
        ),
        step_starts=_step_starts(columns, column_means, steps),
        column_means=column_means,
        parts=tuple(map(_name, parts)),
        part_coding=coding_of(parts, short, mean, predictors.variables),
        part_means=np.array([mean(part) for part in parts]),
        loadings=regress(short(parts), short(part_of(labels, within) for labels in columns))[0].round(12),
        covariates=np.column_stack([of_each(labels) for labels in columns]),
        weights=weights,
        notes=_notes(split, [name for name in predictors.columns if name not in names]),
    )


class _Unit:
    def __init__(self, people: Sequence[Person], scored: Mask) -> None:
        self.scored, self.lengths = scored, [len(person.rows) for person in people]
        self.firsts = np.cumsum([0, *self.lengths[:-1]])
        self.counts = np.add.reduceat(scored, self.firsts, dtype=np.int64)
        self.segments = np.concatenate(
            [first + person.starts[:-1] for first, person in zip(self.firsts, people, strict=True)]
        )

    def varies(self, values: Floats) -> bool:
        """Within anyone. A transform such as poly() can round equal inputs differently."""
        values = np.where(self.scored, values, np.nan)
        ranges = np.fmax.reduceat(values, self.firsts) - np.fmin.reduceat(values, self.firsts)
        return bool((ranges > 1e-12 * np.nanmax(np.abs(values))).any())

    def means(self, values: Floats) -> Floats:
        """Each person's, over their scored trials if they have any."""
        scored = _means(np.where(self.scored, values, np.nan), self.firsts, np.nan)
        return np.where(self.counts > 0, scored, _means(values, self.firsts, float(np.nanmean(scored))))

    def is_mostly_between(self, predictors: Predictors, factor: str) -> bool:
        # The margin keeps rounding from deciding a design that is exactly half and half.
        return any(
            np.repeat(self.means(values), self.counts).var() > (0.5 + 1e-9) * values[self.scored].var()
            for label, values in predictors.values.items()
            if label.factor == factor
        )

    def fill(self, values: Floats, mean: float) -> None:
        """An unscored trial with no value takes its block's."""
        if (empty := np.isnan(values)).any():
            lengths = np.diff(self.segments, append=len(values))
            values[empty] = np.repeat(_means(values, self.segments, mean), lengths)[empty]


def _means(values: Floats, firsts: Rows, otherwise: float) -> Floats:
    counts = np.add.reduceat(~np.isnan(values), firsts, dtype=np.int64)
    return np.where(
        counts > 0, np.add.reduceat(np.nan_to_num(values), firsts) / np.maximum(counts, 1), otherwise
    )


def _split(predictors: Predictors, factors: Sequence[str], unit: _Unit) -> Predictors:
    """Each of these factors becomes the person's mean, and a second one the deviation from it."""
    values, columns = dict(predictors.values), dict(predictors.columns)
    versions = {label: [label] for label in values}
    for label in [label for label in values if label.factor in factors]:
        versions[label].append(deviation := Label(label.factor + WITHIN, label.name + WITHIN))
        if deviation in values:
            raise InputError(f"{label.name!r} is split in two, and there is a {deviation.name!r} already")
        means = np.repeat(unit.means(values[label]), unit.lengths)
        values[label], values[deviation] = means, values[label] - means
    for labels in predictors.columns.values():
        columns |= {_name(each): each for each in product(*(versions[label] for label in labels))}
    added = {
        factor + WITHIN: frozenset(name + WITHIN for name in predictors.variables[factor])
        for factor in factors
    }
    return Predictors(columns, values, predictors.variables | added, predictors.numeric | set(added))


def _name(labels: Product) -> str:
    return ":".join(label.name for label in labels) or INTERCEPT


def _step(values: Floats) -> tuple[float, float]:
    """From where to where. A column of two values, such as a flag, is as good as a level."""
    low, high = values.min(), values.max()
    if ((values == low) | (values == high)).all():
        return low, high
    return values.mean() - values.std(), values.mean() + values.std()


def _step_starts(
    columns: Sequence[Product], means: Floats, steps: Mapping[Label, tuple[float, float]]
) -> Floats:
    starts = np.full((len(columns), len(columns)), np.nan)
    for index, labels in enumerate(columns):
        if len(labels) == 1 and labels[0] in steps:
            starts[index] = (np.arange(len(columns)) == index) * (steps[labels[0]][0] - means)
        elif len(labels) == 1:  # from the reference level, at which all of the factor's columns are 0
            starts[index] = -means * [factors_of(other) == factors_of(labels) for other in columns]
    return starts


def _notes(split: Sequence[str], void: Sequence[str]) -> tuple[str, ...]:
    return (
        *(
            f"{factor} varies mostly between people, so it is split: {factor} is each person's mean, and"
            f" {factor}{WITHIN} the deviation from it."
            for factor in split
        ),
        *(f"{name} follows from the other terms, and is left out." for name in void),
    )
