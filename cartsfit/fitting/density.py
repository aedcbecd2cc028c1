"""A unit's posterior, in the coordinates that the sampler walks."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from cartsfit.design.marginals import Marginal
from cartsfit.fitting.features import feature_tapes
from cartsfit.fitting.jumps import ModelJumps
from cartsfit.fitting.linking import Links
from cartsfit.fitting.study import Study
from cartsfit.lanes import WIDTH
from cartsfit.models.base import Encoded, Likelihood
from cartsfit.models.chart import Shift, Step
from cartsfit.sampler.tape import Tapes
from cartsfit.sampler.target import Flags, Integers
from cartsfit.sampler.threads import spare
from cartsfit.spec.priors import Floats

_LEAST_THINNED = 200  # trials
_LEAST_SECONDS = 3e-4  # of the likelihood, that are worth a thread


class LinkedTarget:
    """Each free coefficient on its link scale, the pooled ones first."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self.free = study.unit_design.coordinates
        self.places = [study.names.index(parameter.name) for parameter in self.free]
        self.people, self.dimensions = len(study.people), len(self.free)
        self.population_prior = study.population_prior()
        self.marginals = [
            [study.marginal(person, each.name) for person in study.people] for each in self.free
        ]
        self.links = Links.of(self.marginals)
        self.encoded = [study.encode(person) for person in study.people]
        self.costs = np.array(list(map(study.cost, study.people, self.encoded, strict=True)))
        self.fixed = study.fixed_values
        self.recodings = study.unit_design.recodings(study.names, study.links_of)
        self._score_by(study.model.likelihood)

    def _score_by(self, bind: Callable[[Sequence[Encoded]], Likelihood]) -> None:
        self.bind, self.likelihood = bind, bind(self.encoded)
        self.thinner: dict[int, LinkedTarget] = {}

    @cached_property
    def rough(self) -> LinkedTarget:
        twin = copy(self)
        twin._score_by(self.study.model.rough_likelihood)
        return twin

    @cached_property
    def features(self) -> Tapes | None:
        return feature_tapes(self.study) if self.population_prior.pooled else None

    def evaluate(self, people: Integers, x: Floats, wanted: Flags) -> tuple[Floats, Floats]:
        values, log_prior = self.decode(people, x)
        return log_prior, self._log_likelihood(people, values, log_prior, wanted)

    def height(self, people: Integers, x: Floats, wanted: Flags) -> Floats:
        values, log_prior = self.decode(people, x)
        return log_prior + self._log_likelihood(people, values, log_prior, wanted) + self._log_barrier(values)

    def _log_likelihood(self, people: Integers, values: Floats, log_prior: Floats, wanted: Flags) -> Floats:
        threads, wanted = spare(), wanted & (log_prior > -np.inf)
        seconds = self.costs[people] @ wanted.sum(axis=1) if threads.count > 1 else 0
        if (count := min(threads.count, int(seconds / _LEAST_SECONDS))) < 2:
            return self.likelihood(people, values, wanted)
        parts = _divided(wanted, self.costs[people], count)
        totals = threads.map(lambda part: self.likelihood(people, values, part), parts)
        return np.select(parts, totals, -np.inf)

    def _log_barrier(self, values: Floats) -> Floats | float:
        return 0.0

    @property
    def jumps(self) -> ModelJumps:
        return ModelJumps(self.study, charted=isinstance(self, ChartedTarget))

    def thinned(self, stride: int) -> LinkedTarget:
        """The likelihood of a scattered share of the trials, scaled up. All still move the model's state."""
        scored = [self.study.scored(person) for person in self.study.people] if stride > 1 else []
        stride = min(
            stride,
            2 ** int(min((each.sum() for each in scored), default=0) // _LEAST_THINNED).bit_length() // 2,
        )
        if stride <= 1:
            return self
        if stride not in self.thinner:
            kept = [each & (np.random.default_rng(0).permutation(len(each)) % stride == 0) for each in scored]
            partial = self.bind(list(map(self.study.model.encode, self.study.people, kept, strict=True)))
            self.thinner[stride] = copy(self)
            self.thinner[stride].likelihood = lambda *arguments: stride * partial(*arguments)
        return self.thinner[stride]

    def decode(self, people: Integers, x: Floats) -> tuple[Floats, Floats]:
        """values[row, parameter, chain] on the natural scale, and the unpooled ones' log prior."""
        natural, log_prior = self.links.natural(people, x), np.zeros((len(x), x.shape[-1]))
        for index in range(self.population_prior.pooled, self.dimensions):
            log_prior += self.marginals[index][0].log_density_linked(x[:, index], natural[:, index])
        return self._values(people, natural), log_prior

    def draw_unpooled(self, person: int, rng: np.random.Generator, count: int) -> Floats:
        marginals = [each[person] for each in self.marginals[self.population_prior.pooled :]]
        return np.reshape([each.link.linked(each.draw(rng, count)) for each in marginals], (-1, count))

    def _values(self, people: Integers, free: Floats) -> Floats:
        values = np.zeros((len(free), len(self.study.parameters), free.shape[-1]))
        values[:, self.places] = free
        for place, value in self.fixed:
            values[:, place] = value
        for recoding in self.recodings:
            recoding.apply(people, values)
        return values


class ChartedTarget(LinkedTarget):
    """One unpooled person, in the model's chart of the natural scale."""

    def __init__(self, study: Study, steps: Sequence[Step]) -> None:
        super().__init__(study)
        self.names = [parameter.name for parameter in self.free]
        self.steps = [step for step in steps if step.name in self.names]
        self.constants = {study.names[place]: np.array([value]) for place, value in self.fixed}
        self.own = [marginals[0] for marginals in self.marginals]
        bounds = np.array([(each.link.low, each.link.high) for each in self.own])
        self.low, self.high = bounds.T[..., None, None]
        # NumPy's cost for each call outweighs its work here, so like priors are scored together, and flat
        # ones once and for all.
        alike: dict[Marginal, list[int]] = {}
        for index, marginal in enumerate(self.own):
            alike.setdefault(replace(marginal, name=""), []).append(index)
        self.priors = [(each, np.array(indices), _if_flat(each, indices)) for each, indices in alike.items()]

    def decode(self, people: Integers, x: Floats) -> tuple[Floats, Floats]:
        at = {**self.constants, **dict(zip(self.names, x.swapaxes(0, 1).copy(), strict=True))}
        slope = np.ones((len(x), x.shape[-1]))
        for step in reversed(self.steps):
            own = step.back(at)
            if not isinstance(step, Shift):
                slope *= own
        free, log_prior = np.array([at[name] for name in self.names]), np.log(np.abs(slope))
        for marginal, indices, flat in self.priors:
            log_prior += marginal.log_density_natural(free[indices]).sum(axis=0) if flat is None else flat
        inside = ((free > self.low) & (free < self.high)).all(axis=0)
        return self._values(people, free.swapaxes(0, 1)), np.where(inside, log_prior, -np.inf)

    def _log_barrier(self, values: Floats) -> Floats | float:
        free = values[:, self.places].swapaxes(0, 1)
        gaps = np.concatenate([free - self.low, self.high - free])
        return np.log(np.where(np.isinf(gaps), 1, gaps)).sum(axis=0)

    def draw_unpooled(self, person: int, rng: np.random.Generator, count: int) -> Floats:
        at = {**self.constants, **{marginal.name: marginal.draw(rng, count) for marginal in self.own}}
        for step in self.steps:
            step.forward(at)
        return np.array([at[name] for name in self.names])


def _if_flat(marginal: Marginal, indices: list[int]) -> float | None:
    """The log density of these coordinates, where it is the same throughout the support."""
    flat = marginal.prior.family == "uniform" and not marginal.is_linked
    return marginal.log_density_natural(np.zeros(len(indices))).sum() if flat else None


def _divided(wanted: Flags, costs: Floats, count: int) -> list[Flags]:
    """Into at most so many parts of about equal cost, each of whole packs of rough lanes."""
    packs = (wanted.cumsum(axis=1) - 1) // (2 * WIDTH)
    rows = costs * (packs[:, -1] + 1)
    middles = (rows.cumsum() - rows)[:, None] + costs[:, None] * (packs + 0.5)
    part = np.where(wanted, middles * (count / rows.sum()), -1).astype(np.int64)
    return [part == each for each in np.unique(part[wanted])]


def target_of(study: Study) -> LinkedTarget:
    alone = len(study.people) == 1 and not any(parameter.pooled for parameter in study.parameters)
    # A chart is of the model's parameters, and one without an intercept is no coordinate.
    charted = alone and all(each.name in study.unit_design.coefficients for each in study.parameters)
    steps = study.model.chart(study.people[0]) if charted else ()
    return ChartedTarget(study, steps) if steps else LinkedTarget(study)
