"""A design in words, for `check` and the report."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cartsfit.design.choices import variables_in
from cartsfit.design.group import INTERCEPT
from cartsfit.design.submodel import Submodel
from cartsfit.design.unit import UnitDesign
from cartsfit.design.whole import Design
from cartsfit.spec.priors import Floats
from cartsfit.trials.records import some_of

_AVERAGED = " (at the average of the other predictors)"


class TermRow(NamedTuple):
    parameter: str
    term: str
    kind: str  # within, between, within × between, or nothing for an intercept
    prior: str


def term_rows(design: Design) -> list[TermRow]:
    """Of the parameters that have formulas. Where units differ, a row is the first unit's that has it."""
    rows: dict[tuple[str, str], TermRow] = {}
    for unit in design.units.values():
        for submodel, centring in zip(unit.submodels, unit.centrings, strict=True):
            for row in _rows(submodel, centring) if submodel.choice.has_terms else ():
                rows.setdefault((row.parameter, row.term), row)
    return list(rows.values())


def _rows(submodel: Submodel, centring: Floats) -> Iterator[TermRow]:
    terms, coding = submodel.terms, submodel.prior_coding
    for term in dict.fromkeys([*terms.columns, *terms.parts]):
        priors, kind = [], "" if term == INTERCEPT else "within"
        if term in terms.columns and (column := terms.columns.index(term)) in submodel.effects:
            effect = submodel.effects.index(column)
            priors.append((f"mu ~ {submodel.effect_priors[effect]}", _mixes(coding[effect])))
            if terms.is_between[column]:
                loaded = [terms.parts[part] for part in np.flatnonzero(terms.loadings[:, column])]
                kind = "between" if loaded == [INTERCEPT] else "within × between"
        if term in terms.parts:
            own = submodel.coefficients[part := terms.parts.index(term)]
            text = (
                f"{'variance' if own.on_variance else 'sigma'} ~ {own.sigma}"
                if own.pooled
                else own.describe()
            )
            priors.append((text, _mixes(centring[part])))
        if all(averaged for _, averaged in priors):
            text = ", ".join(text for text, _ in priors) + _AVERAGED
        else:
            text = ", ".join(text + _AVERAGED * averaged for text, averaged in priors)
        yield TermRow(submodel.choice.name, term, kind, text)


def _mixes(weights: Floats) -> bool:
    return bool(np.count_nonzero(weights) > 1)


def design_notes(design: Design) -> list[str]:
    """What a user might not expect: splits, correlations, and what is assumed not to depend on a term."""
    holders = defaultdict(list)
    for label, unit in design.units.items():
        for note in dict.fromkeys(_unit_notes(unit)):
            holders[note].append(label)
    notes = [
        note if len(labels) == len(design.units) else f"For {some_of(labels)}: {note}"
        for note, labels in holders.items()
    ]
    return notes + assumptions(design)


def _unit_notes(unit: UnitDesign) -> Iterator[str]:
    for submodel in unit.submodels:
        yield from submodel.terms.notes
    owners = {one.name: each.choice.name for each in unit.submodels for one in each.coefficients}
    blocks = [list(dict.fromkeys(owners[name] for name in block)) for block in unit.blocks]
    if own := [block[0] for block in blocks if len(block) == 1]:
        yield f"Correlated over people, each with its own terms: {', '.join(own)}."
    for block in blocks:
        if len(block) > 1:
            yield f"Correlated over people, all with each other: {', '.join(block)}."
    yield from unit.notes


def _uneven(design: Design) -> list[str]:
    """Each unit has its own average, so a contrast between units is not adjusted for these."""
    found = defaultdict(list)
    for unit in design.units.values():
        for terms in (each.terms for each in unit.submodels):
            for term, mean, scale in zip(
                terms.columns, terms.column_means, terms.column_coding.scales, strict=True
            ):
                found[term].append((mean, scale))
    uneven = [
        term
        for term, own in found.items()
        if ":" not in term and np.ptp(own, axis=0)[0] > np.median(own, axis=0)[1] / 2
    ]
    note = (
        f"Each unit's averages are taken at its own mean of {some_of(uneven)}, and those differ by over half"
        " an SD. To compare groups or conditions at equal values, pool them and name them in the formula."
    )
    return [note] if uneven else []


def assumptions(design: Design) -> list[str]:
    named = {name: variables_in({name: text}) for name, text in design.formulas.items()}
    free = [each.name for each in design.choices if each.parameter.fixed is None]
    variables = defaultdict(list)
    for variable in dict.fromkeys(name for own in named.values() for name in own):
        variables[tuple(name for name in free if variable not in named.get(name, ()))].append(variable)
    return _uneven(design) + [
        f"Assumed not to depend on {', '.join(own)}: {', '.join(names)}."
        for names, own in variables.items()
        if names
    ]
