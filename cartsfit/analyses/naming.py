"""Words for a study's parameters and terms, and the order of its levels, for tables and figures."""

import re
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from cartsfit.analyses.groups import people_by_subgroup
from cartsfit.design.group import INTERCEPT
from cartsfit.fitting.study import Study
from cartsfit.models.presentation import Subgroup

_FACTORS = re.compile(r"(?:\[[^\]]*\]|\([^)]*\)|[^:])+")  # a colon inside brackets is part of a label
_LEVEL = re.compile(r"(?:C\(`?([^,`]+)`?.*\)|([^\[(]+))\[(T\.)?(.*)\]", re.DOTALL)
# Files sort "post" before "pre", so the order in the data says nothing of these.
_FIRST = ("pre", "pretest", "before", "baseline", "young", "younger", "low")


class Names:
    def __init__(self, study: Study) -> None:
        self.study = study
        submodels = [each for unit in dict.fromkeys(study.design.units.values()) for each in unit.submodels]
        self._outcomes = {each.choice.name for each in submodels if each.outcome}
        self._factors = {one for each in submodels for term in each.terms.columns for one in _split(term)}
        self._values = {
            coefficient.name: (each.choice.name, term)
            for each in submodels
            for coefficient, term in zip(each.coefficients, each.terms.parts, strict=True)
        }

    def parameter(self, name: str) -> str:
        """With its unit. A regression's mean is its outcome."""
        return self.study.model.label(name)

    def term(self, term: str) -> str:
        """`age:session[T.post]` is "age × session (post − pre)"."""
        return "intercept" if term == INTERCEPT else " × ".join(map(self._factor, _split(term)))

    def _factor(self, text: str) -> str:
        if not (found := _LEVEL.fullmatch(text)):
            return self.study.model.words(text)
        column, level = found[1] or found[2], found[4]
        stem = text[: found.start(4)]
        levels = self.study.people[0].levels.get(column, ())
        lacking = [each for each in levels if f"{stem}{each}]" not in self._factors]
        against = f" − {lacking[0]}" if found[3] and len(lacking) == 1 else ""
        return f"{self.study.model.words(column)} ({level}{against})"

    def coefficient(self, parameter: str, term: str) -> str:
        """On the link scale, so without a unit."""
        if parameter in self._outcomes:
            return self.term(term)
        words = self.study.model.words(parameter)
        return words if term == INTERCEPT else f"{words}: {self.term(term)}"

    def value(self, name: str) -> str:
        """One of a person's values."""
        parameter, term = self._values.get(name, (name, INTERCEPT))
        plain = term == INTERCEPT and parameter not in self._outcomes
        return self.parameter(parameter) if plain else self.coefficient(parameter, term)

    def row(self, row: Any) -> str:
        """What one of `group_rows` is the centre, the spread or the average of."""
        if row.kind == "correlation":
            return self.correlation(row.parameter)
        return self.value(row.value) if row.kind == "people" else self.coefficient(row.of, row.term)

    def correlation(self, name: str) -> str:
        (pair,) = (each for each in self.study.group_parameters if each.name == name)
        sides = (pair.parameter, pair.term), pair.other or ("", "")
        return " with ".join(self.correlated(*side) for side in sides)

    def correlated(self, parameter: str, term: str) -> str:
        """Correlations are in the formula's own coding, where an intercept is not the parameter's average."""
        has_slopes = parameter in self.study.design.slopes.values() and parameter not in self._outcomes
        return self.coefficient(parameter, term) + ": intercept" * (term == INTERCEPT and has_slopes)

    def scale(self, parameter: str) -> str:
        """The link, where there is one."""
        study = self.study
        link = study.link(study.people[0], parameter).name if parameter in study.names else "identity"
        return "" if link == "identity" else f"{link} scale"

    @cached_property
    def subgroups(self) -> list[Subgroup]:
        found = people_by_subgroup(self.study)
        groups = self.ordered("group", {each.group for each in found})
        conditions = self.ordered("condition", {each.condition for each in found} - {None})
        places = {Subgroup(group, condition): None for group in groups for condition in conditions or [None]}
        return [each for each in places if each in found]

    def ordered(self, column: str, levels: Iterable[Any]) -> list[Any]:
        """As the spec or the model lists them; else by the numbers in them; else as the data bring them."""
        levels, spec = list(levels), self.study.spec
        if not all(isinstance(level, str) for level in levels):
            named = list(self.study.model.level_labels.get(column, ()))
            return sorted(levels, key=lambda level: (_place(named, level), level))
        listed = [
            *spec.data.include.get(column, ()),
            *self.study.model.level_labels.get(column, ()),
            *spec.data.values.get(column, ()),
        ]
        numbered = all(re.search(r"\d", level) for level in levels if level not in listed)
        firsts = {} if numbered else self._first_rows(column)

        def rank(level: str) -> tuple[Any, ...]:
            numbers = [float(each) for each in re.findall(r"(?:^-)?\d+(?:\.\d+)?", level)] if numbered else []
            return _place(listed, level), level.lower() not in _FIRST, numbers, firsts.get(level, 0), level

        return sorted(levels, key=rank)

    def _first_rows(self, column: str) -> dict[str, int]:
        firsts: dict[str, int] = {}
        for person in self.study.people:
            if column in person.levels and column in person.columns:
                codes, places = np.unique(person.columns[column], return_index=True)
                own = {person.levels[column][c]: at for c, at in zip(codes, places, strict=True) if c >= 0}
            else:
                own = {getattr(person, column): 0} if column in Subgroup._fields else {}
            for level, place in own.items():
                firsts[level] = min(row := int(person.rows[place]), firsts.get(level, row))
        return firsts


def _split(term: str) -> list[str]:
    return _FACTORS.findall(term)


def _place(listed: list[Any], level: Any) -> int:
    return listed.index(level) if level in listed else len(listed)


def statistic_words(statistic: str) -> str:
    """For a `statistic` of the predictions."""
    if found := re.fullmatch(r"rt_(?:mean|q(\d+))(?:_(.*))?", statistic, re.DOTALL):
        kinds = {None: "", "correct": " of correct responses", "error": " of errors"}
        what = f"{found[1]}% RT quantile" if found[1] else "mean RT"
        return f"{what}{kinds.get(found[2], f' of {found[2]} responses')} (s)"
    if statistic.endswith("_mean") and not statistic.startswith("p_"):
        return f"mean {statistic.removesuffix('_mean')}"
    words = {"accuracy": "accuracy", "no_response": "P(no response)"}
    return words.get(statistic) or f"P({statistic.removeprefix('p_')})"


def capitalised(text: str) -> str:
    """A symbol, such as α or t0, stays as it is."""
    return text[0].upper() + text[1:] if re.match(r"[a-z-]{3,}([ ,:]|$)", text) else text
