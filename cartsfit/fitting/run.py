"""One unit's run: sample, judge, and go on if the verdict asks for it."""

import pickle
import time
from collections import deque
from dataclasses import dataclass, field, replace

import numpy as np

from cartsfit.fitting.cost import useful_threads
from cartsfit.fitting.density import target_of
from cartsfit.fitting.study import Study
from cartsfit.posterior.valleys import modes_of
from cartsfit.posterior.verdict import LEAST_ESS, Verdict, judge
from cartsfit.sampler.adaptive import HARD_SWEEPS, Adaptive
from cartsfit.sampler.chains import Chains
from cartsfit.sampler.classic import Classic
from cartsfit.sampler.recording import Draw, advance
from cartsfit.sampler.target import Integers
from cartsfit.sampler.threads import Threads
from cartsfit.sampler.undefined import nan_edges
from cartsfit.spec.population import PopulationDraws
from cartsfit.spec.priors import Floats

_SECONDS_PER_ADVANCE = 0.25
_FIRST_EARLY_VERDICT = 96  # iterations after burn-in
_MENDABLE = 0.85  # of the ESS that is needed
_SAFETY = 3.0  # an ESS of a few times the number of chains can hide a far slower mode
_START_IN_ITERATIONS = 500  # roughly what annealing costs, for the progress bar


@dataclass(frozen=True)
class UnitResult:
    draws: dict[str, Floats]  # [person, chain, draw]: free parameters, ratios and log_likelihood
    group_draws: dict[str, Floats]  # [chain, draw]
    populations: Integers  # each chain's ensemble
    verdict: Verdict
    iterations: int
    evaluations: int
    nan_proposals: int


@dataclass
class _State:
    chains: Chains
    next_verdict: int  # the iteration at which the draws are judged
    draws: deque[Draw] = field(default_factory=deque)
    verdict: Verdict | None = None  # of the draws as they stand
    cut_off: bool = False  # by NaN likelihoods, which more draws would not mend


class UnitRun:
    """`study` holds the unit's people alone."""

    def __init__(self, study: Study, checkpoint: bytes | None = None) -> None:
        self.study, self.sampler, self.target = study, study.spec.sampler, target_of(study)
        self.useful_threads = useful_threads(study)
        if checkpoint:
            self.state: _State = pickle.loads(checkpoint)
            return
        labels = [(self.sampler.seed, person.participant, person.condition) for person in study.people]
        kind = Adaptive if self.sampler.moves == "adaptive" else Classic
        chains = kind(self.target, labels, self.sampler.chains, self.sampler.burn_in)
        self.state = _State(chains, self.sampler.burn_in + _FIRST_EARLY_VERDICT)

    @property
    def finished(self) -> bool:
        iteration, verdict = self.state.chains.iteration, self.state.verdict
        if verdict is None:
            return False
        long_enough = self.sampler.stop_early or iteration >= self.sampler.iterations
        settled = verdict.converged or self.state.cut_off
        return (settled and long_enough) or iteration >= self.sampler.max_iterations

    @property
    def progress(self) -> float:
        done = self.state.chains.started * _START_IN_ITERATIONS + self.state.chains.iteration
        return 1.0 if self.finished else done / (_START_IN_ITERATIONS + self._verdict_due() + 1)

    def checkpoint(self) -> bytes:
        return pickle.dumps(self.state)

    def advance(self, threads: int) -> None:
        """Work for a moment. The draws do not depend on how the work is cut."""
        until = time.monotonic() + _SECONDS_PER_ADVANCE
        with Threads(min(threads, self.useful_threads)) as pool:
            while not self.finished and time.monotonic() < until:
                self._step(pool)

    def _verdict_due(self) -> int:
        least = 0 if self.sampler.stop_early else self.sampler.iterations
        return min(max(self.state.next_verdict, least), self.sampler.max_iterations)

    def _step(self, threads: Threads) -> None:
        state, chains = self.state, self.state.chains
        # A verdict on a run that was then made longer does not count: an unbroken run would not have seen it.
        if state.verdict and chains.iteration >= self._verdict_due():
            self._plan(state.verdict)
        state.verdict = None
        advance(state.draws, chains, self.target, self.sampler, threads)
        if chains.sampled > 0 and chains.iteration >= self._verdict_due():
            state.verdict = self._judge()

    def _plan(self, verdict: Verdict) -> None:
        """Sample on for as long as the shortfall suggests. If more draws would not mend it, adapt again."""
        state, chains, sampler = self.state, self.state.chains, self.sampler
        sampled, left = chains.sampled, sampler.max_iterations - chains.iteration
        more = int(sampled * np.clip(1.3 * LEAST_ESS / max(verdict.least_ess, 1) - 1, 0.5, 1))
        usual, first_try = sampler.iterations - sampler.burn_in, chains.burn_in_ends == sampler.burn_in
        if chains.model.pooled:  # it always has some long tail, and going on costs it far less
            too_slow = verdict.least_ess * (1 + left / sampled) < _SAFETY * LEAST_ESS
        else:  # a low ESS hints at another mode
            too_slow = first_try and verdict.least_ess < _MENDABLE * LEAST_ESS
        failing = (too_slow or not verdict.mixed) and sampled >= usual and left >= sampler.iterations
        if isinstance(chains, Adaptive):
            if failing and chains.can_learn_more:
                chains.burn_in_again()
                state.draws.clear()
                more = sampler.burn_in + (_FIRST_EARLY_VERDICT if self.sampler.stop_early else usual)
            elif chains.model.pooled and (more > left or (too_slow and chains.sweeps == HARD_SWEEPS)):
                chains.sweeps, more = 2 * chains.sweeps, more // 2  # the same work, in fewer iterations
        state.next_verdict = chains.iteration + max(more, 1)

    def _judge(self) -> Verdict:
        draws, group_draws = self._draws(ratios=False)
        people, chains = self.study.people, self.state.chains
        owners = [f" of {person.participant}" if len(people) > 1 else "" for person in people]
        named = {
            parameter.name + owner: own
            for parameter in self.target.free
            for owner, own in zip(owners, draws[parameter.name], strict=True)
        }
        accepted = chains.state.walkers.accepted[:, : chains.chains] / chains.sampled
        moved = {person.participant: shares for person, shares in zip(people, accepted, strict=True)}
        levels = {one.participant: own for one, own in zip(people, draws["log_likelihood"], strict=True)}
        with np.errstate(all="ignore"):
            edges = {
                people[index].participant: {
                    name + owners[index]: own for name, own in self._free(index, x)[0].items()
                }
                for index, x in nan_edges(self.target, chains.state).items()
            }
        self.state.cut_off = bool(edges)
        unsearched = (
            [people[k].participant for k in chains.unsearched] if isinstance(chains, Adaptive) else []
        )
        return judge(group_draws | named, chains.ensembles, moved, levels, edges, unsearched)

    def _free(self, person: int, x: Floats) -> tuple[dict[str, Floats], Floats]:
        """From x[coordinate, point]: the free parameters by name, and all values as [point, parameter]."""
        with np.errstate(all="ignore"):
            values = self.target.decode(np.array([person]), x[None])[0][0]
        return {each.name: values[self.study.names.index(each.name)] for each in self.study.free}, values.T

    def _draws(self, *, ratios: bool) -> tuple[dict[str, Floats], dict[str, Floats]]:
        stored, target, study = self.state.draws, self.target, self.study
        shape = target.people, self.sampler.chains, len(stored)
        draws: dict[str, Floats] = {}
        for index, person in enumerate(study.people):
            x = np.stack([draw.x[index] for draw in stored], axis=-1).reshape(target.dimensions, -1)
            own, values = self._free(index, x)
            for name, column in (own | (study.ratios(person, values) if ratios else {})).items():
                draws.setdefault(name, np.empty(shape))[index] = column.reshape(shape[1:])
        draws["log_likelihood"] = np.stack([draw.log_likelihood for draw in stored], axis=-1)
        parts = zip(*(draw.population for draw in stored), strict=True)
        return draws, study.name_population(PopulationDraws(*(np.stack(part, axis=-1) for part in parts)))

    def result(self) -> UnitResult:
        chains, verdict = self.state.chains, self.state.verdict or self._judge()
        counts = int(chains.state.walkers.evaluations.sum()), int(chains.state.walkers.nan_proposals.sum())
        draws, group_draws = self._draws(ratios=True)
        owners: dict[str | None, dict[str, Floats]] = {None: group_draws} if group_draws else {}
        for index, person in enumerate(self.study.people):
            owners[person.participant] = {each.name: draws[each.name][index] for each in self.target.free}
        modes = tuple(
            {"participant": owner, **mode} for owner, own in owners.items() for mode in modes_of(own)
        )
        verdict = replace(verdict, modes=modes)
        return UnitResult(draws, group_draws, chains.ensembles, verdict, chains.iteration, *counts)
