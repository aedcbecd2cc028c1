"""One parameter in one unit: its people's coefficients, its effects, and their priors."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from cartsfit.design.choices import Choice
from cartsfit.design.group import INTERCEPT, GroupParameter, Role
from cartsfit.design.parameters import Parameter, changed, default_sigma, two_digits
from cartsfit.design.terms import WITHIN, Terms
from cartsfit.errors import InputError
from cartsfit.spec.links import IDENTITY
from cartsfit.spec.priors import Floats, Prior
from cartsfit.spec.schema import TermSpec

# A term's default priors, for one SD of its predictor, as a share of the intercept's. So the difference
# between two equally common levels has the intercept's own.
_TERM_SHARE = 0.5


class Submodel:
    """A prior that the spec writes holds in the formula's own coding, and a default one at the average."""

    def __init__(self, choice: Choice, terms: Terms, pooling: str) -> None:
        self.choice, self.terms, self.pooling = choice, terms, pooling
        self.outcome = choice.parameter.outcome
        self.is_published = self.outcome and not choice.parameter.from_data
        if pooling == "none" and terms.is_between.any():
            term = terms.columns[terms.is_between.argmax()]
            raise InputError(
                f"{choice.source}: {term!r} has a part that does not vary within a person, and under"
                " pooling: none such a term cannot be estimated. Set pooling: group"
            )
        self.coefficients = [self._coefficient(index) for index in range(len(terms.parts))]
        self.pooled = np.array([each.pooled for each in self.coefficients])
        self.effects = [index for index in range(len(terms.columns)) if self._is_effect(index)]
        self.effect_priors = [self._effect_prior(index) for index in self.effects]

    def _specs(self, term: str, is_level: bool) -> list[TermSpec]:
        """What is written of a term, with the most specific last."""
        own = self.choice.written.terms.get(term)
        return [*([self.choice.written] if is_level else []), *([own] if own else [])]

    def _coefficient(self, index: int) -> Parameter:
        choice, term = self.choice, self.terms.parts[index]
        if term == INTERCEPT and not self.outcome:
            return choice.parameter
        base, default, scale = choice.parameter, choice.default, self.terms.part_coding.scales[index]
        coefficient = Parameter(choice.value_name(term), pooled=base.pooled)
        if self.terms.part_coding.is_level[index]:
            if choice.written.prior and not base.prior_is_linked:
                raise InputError(f"parameters.{choice.name}.prior: with no intercept, write it under `terms`")
            prior = base.prior if base.prior_is_linked else None
            coefficient = replace(base, name=coefficient.name, link=IDENTITY, prior=prior)
        elif not self.is_published:
            sigma = default.sigma if default.sigma.family == "half_t" else default_sigma(default)
            mu = self._default_effect(scale)
            sigma = Prior(
                "half_t", (sigma.arguments[0], two_digits(_TERM_SHARE * sigma.arguments[1] / scale))
            )
            coefficient = replace(coefficient, mu=mu, sigma=sigma, lone_sd=2 * mu.arguments[1])
        level = self.terms.part_coding.is_level[index]
        typical = self.terms.loadings[index] @ (self.terms.covariates.mean(axis=0) * self.typical_effects)
        spread = default.spread * (1 if level else _TERM_SHARE / scale)
        coefficient = replace(coefficient, typical=float(typical), spread=float(spread))
        written = choice.written.terms.get(term)
        if written and written.mu and term not in self.terms.columns:
            raise InputError(f"{choice.key(term)}.mu: the formula has it only in interactions")
        return changed(coefficient, written, self.pooling, choice.key(term)) if written else coefficient

    @property
    def typical_effects(self) -> Floats:
        typical = dict(self.choice.default.typical_effects)
        return np.array(
            [typical.get(term, typical.get(term.replace(WITHIN, ""), 0.0)) for term in self.terms.columns]
        )

    def _default_effect(self, scale: float) -> Prior:
        return Prior("normal", (0.0, two_digits(_TERM_SHARE * self.choice.default.mu.arguments[1] / scale)))

    def _is_effect(self, index: int) -> bool:
        term, loads = self.terms.columns[index], self.terms.loadings[:, index] != 0
        written = self.choice.written.terms.get(term)
        if written and term not in self.terms.parts:
            for key in ("sigma", "variance", "prior", "fixed"):
                if getattr(written, key) is not None:
                    raise InputError(
                        f"{self.choice.key(term)}.{key}: people have no coefficient of their own for this"
                        " term, so it takes only 'mu'"
                    )
        if (alone := loads & ~self.pooled).any() and term not in self.terms.parts:
            name = self.coefficients[alone.argmax()].name
            raise InputError(
                f"{self.choice.source}: {term!r} predicts people's {name!r}, which is not pooled. Give that"
                " 'mu' or 'sigma' in place of 'prior' or 'fixed'"
            )
        return not alone.any()

    def _effect_prior(self, index: int) -> Prior:
        term, coding = self.terms.columns[index], self.terms.column_coding
        if (written := self.choice.written.terms.get(term)) and written.mu:
            return changed(Parameter(term), written, self.pooling, self.choice.key(term)).mu
        if coding.is_level[index] or self.is_published:
            return self.choice.parameter.mu
        return self._default_effect(coding.scales[index])

    @property
    def averaging(self) -> Floats:
        """[effect, effect]: to each one's average over the other predictors."""
        return self.terms.column_coding.averaging[np.ix_(self.effects, self.effects)]

    @property
    def prior_coding(self) -> Floats:
        """[effect, effect]: to what `effect_priors` are the priors of."""
        levels = self.terms.column_coding.is_level
        as_written = [
            self.is_published or any(each.mu for each in self._specs(self.terms.columns[n], levels[n]))
            for n in self.effects
        ]
        return np.where(np.array(as_written, bool)[:, None], np.eye(len(self.effects)), self.averaging)

    def has_written_spread(self, index: int) -> bool:
        specs = self._specs(self.terms.parts[index], self.terms.part_coding.is_level[index])
        pooled = self.coefficients[index].pooled
        return any(each.sigma or each.variance if pooled else each.prior or each.mu for each in specs)

    def covariates(self, coding: Floats) -> Floats:
        """[person, effect]: the effects' weights in the mean of `coding @ coefficients`."""
        return ((coding @ self.terms.loadings) * self.terms.covariates)[:, self.effects]

    @property
    def slopes(self) -> list[int]:
        """The parts that are values of their own."""
        return [index for index, term in enumerate(self.terms.parts) if self.outcome or term != INTERCEPT]

    @property
    def centre(self) -> Floats:
        """[part]: the predictors at which the parameter's own value is taken. A regression has none."""
        return self.terms.part_means * (not self.outcome) * (self.pooled | (not self.choice.parameter.pooled))

    def rope(self, term: str) -> float | None:
        own = self.choice.written.terms.get(term)
        return (own and own.rope) or self.choice.written.rope

    def locations(self) -> Iterator[tuple[GroupParameter, Floats]]:
        """The group's means and averages, each with its weights on the effects."""
        terms, name = self.terms, self.choice.name
        if INTERCEPT not in terms.columns and self.choice.parameter.pooled and not self.outcome:
            yield (
                GroupParameter(f"{name}_mu", name, INTERCEPT, "average", name),
                terms.column_means[self.effects],
            )
        for index, own, average in zip(self.effects, np.eye(len(self.effects)), self.averaging, strict=True):
            term, averaged = terms.columns[index], bool(terms.column_coding.has_average[index])
            stem = self.choice.value_name(term)
            roles: dict[Role, tuple[str, Floats]] = {"mean": (f"{stem}_mu", own)}
            if averaged and stem == name and not self.outcome:
                roles = {"mean": (f"{name}:{INTERCEPT}_mu", own), "average": (f"{name}_mu", average)}
            elif averaged:
                roles["average"] = f"{stem}_average", average
            for role, (column, weights) in roles.items():
                value = stem if role == self._centre_of(term, averaged) else None
                yield (
                    GroupParameter(column, name, term, role, value, role == "average" or not averaged),
                    weights,
                )

    def _centre_of(self, term: str, averaged: bool) -> Role | None:
        """Which of a term's rows is the mean over people of their own values."""
        if term not in self.terms.parts:
            return None
        part = self.terms.parts.index(term)
        if part not in self.slopes:
            return "average" if averaged else "mean"
        if np.count_nonzero(self.terms.loadings[part]) == 1:
            return "mean"
        return None if self.terms.part_coding.has_average[part] else "average"

    def counterparts(self) -> Iterator[tuple[str, Floats]]:
        """The locations that are a mean over people, with their weights on a person's pooled coefficients."""
        terms = self.terms
        for each, _ in self.locations():
            if each.term not in terms.parts:
                if each.value:
                    yield each.name, self.centre[self.pooled]
                continue
            part = terms.parts.index(each.term)
            if each.leading:
                yield each.name, terms.part_coding.averaging[part, self.pooled]
            elif np.count_nonzero(terms.loadings[part]) == 1:
                yield each.name, np.eye(len(terms.parts))[part, self.pooled]

    def spreads(self) -> Iterator[tuple[GroupParameter, Floats]]:
        """The SDs between people, each with its weights on the pooled coefficients."""
        name, units = self.choice.name, np.eye(self.pooled.sum())
        averaged = self.choice.parameter.pooled and bool(self.slopes) and not self.outcome
        if averaged:
            yield (
                GroupParameter(f"{name}_sigma", name, INTERCEPT, "average_sd", name),
                self.centre[self.pooled],
            )
        for index, weights in zip(np.flatnonzero(self.pooled), units, strict=True):
            term, value = self.terms.parts[index], self.coefficients[index].name
            if averaged and term == INTERCEPT:
                yield GroupParameter(f"{name}:{term}_sigma", name, term, "sd", leading=False), weights
            else:
                yield GroupParameter(f"{value}_sigma", name, term, "sd", value), weights
