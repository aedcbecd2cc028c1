"""Chains that start as exact draws must still be exact draws after any move."""

from dataclasses import replace

import numpy as np
import pytest

from cartsfit.sampler.carrier import fit_carrier
from cartsfit.sampler.crank_nicolson import learn_proposals
from cartsfit.sampler.dynamics import Dynamics
from cartsfit.sampler.emulator import fit_emulator, points_needed
from cartsfit.sampler.learning import PersonMoves, Window
from cartsfit.sampler.moves.base import State, Step
from cartsfit.sampler.moves.crossover import Crossover
from cartsfit.sampler.moves.gibbs import Effects, InverseWishart, NonconjugateSds
from cartsfit.sampler.moves.hamiltonian import GroupHamiltonian, PersonHamiltonian
from cartsfit.sampler.moves.independence import Independence
from cartsfit.sampler.moves.multiple_try import MultipleTry
from cartsfit.sampler.moves.noncentred import NonCentred
from cartsfit.sampler.population import PopulationModel
from cartsfit.sampler.streams import keys_of
from cartsfit.sampler.tails import learn_tails
from cartsfit.sampler.tape import Tapes
from cartsfit.sampler.threads import Threads
from cartsfit.sampler.walkers import Walkers
from cartsfit.sampler.warping import Warp
from tests.sampler.targets import Correlated, Featured, Hierarchy, agreement, correlated_normal, two_modes

CHAINS, STEPS = 8000, 40


def population_of(model, draws):
    roots = np.linalg.cholesky(model.prior.correlation_matrices(draws.correlations))
    return model.at(draws.effects, np.ascontiguousarray(roots.transpose(1, 2, 0) * draws.sds[:, None]))


class Trial:
    def __init__(self, target):
        self.target, self.rng, self.threads = target, np.random.default_rng(1), Threads(1)
        self.model, keys = PopulationModel(target.population_prior), keys_of(range(target.people))
        x, draws = target.exact(self.rng, CHAINS)
        self.state = State(
            Walkers.at(target, np.arange(target.people), keys, x, CHAINS), population_of(self.model, draws)
        )
        # A small, shifted sample: a move must be right however poor its proposal is.
        self.sample, draws = target.exact(self.rng, 400)
        self.sample += 0.05 * self.sample.std(axis=-1, keepdims=True)
        self.history = self.model.unconstrained(population_of(self.model, draws))
        self.learned = PersonMoves.learn(self.sample, [], self.model.typical(self.history), keys, 0)

    def noncentred(self, kind):
        normal = fit_carrier(self.target, self.state.walkers, self.sample)
        poor = normal._replace(curvature=1.3 * normal.curvature)
        return NonCentred(self.model, 0.3, learn_proposals(self.model, self.history, 1.2)[kind], poor)

    def from_gradients(self):
        warp = Warp.of(self.sample, self.target.dimensions)
        return Independence(self.noncentred(0).normal, warp, freedom=40.0)

    def emulator(self):
        tapes = self.target.features
        return fit_emulator(self.target, tapes, self.state.walkers, self.sample, [], points_needed(tapes))

    def hamiltonian(self, step=0.3, steps=3):
        dynamics = Dynamics.learn(
            self.model, self.target.features, self.emulator(), self.sample, self.history
        )
        return GroupHamiltonian(self.model, step, dynamics, steps, [])

    def partial_hamiltonian(self):
        move = self.hamiltonian()
        return replace(move, dynamics=move.dynamics.only(np.array([0, 3])))

    def multiple_try(self):
        tries = np.array([1, 3, 3, 4])
        return MultipleTry(self.learned.independence, tries, self.target.features, self.emulator())

    def tails(self):
        window = Window(self.sample, self.history, False, True, False, None, CHAINS)
        with np.errstate(all="ignore"):
            return learn_tails(self.target, self.model, self.state.walkers, self.learned, window)

    def statistics(self):
        return self.target.statistics(self.state.walkers.x, self.model.draws(self.state.population))

    def run(self, moves):
        """How well the moved chains agree with fresh exact draws, and the share that moved at all."""
        before = self.statistics()
        with np.errstate(all="ignore"):
            for number, move in enumerate(STEPS * moves):
                move.apply(self.state, Step(self.target, self.threads, number))
        exact = self.target.statistics(*self.target.exact(self.rng, 4 * CHAINS))
        return agreement(self.statistics(), exact), (self.statistics() != before).any(axis=0).mean()


PERSON_MOVES = {
    "differential": lambda trial: [trial.learned.differential],
    "independence": lambda trial: [trial.learned.independence],
    "near": lambda trial: [replace(trial.learned.independence, kept=0.8)],
    "crossover": lambda trial: Crossover.of_halves(CHAINS, CHAINS),
}
POOLED_MOVES = {
    "redraw": lambda trial: [trial.learned.redraw],
    "tails": lambda trial: [trial.tails()],
    "from gradients": lambda trial: [trial.from_gradients()],
    "effects": lambda trial: [Effects(trial.model, 0.0)],
    "overrelaxed effects": lambda trial: [Effects(trial.model, 0.8)],
    "sds": lambda trial: [NonconjugateSds(trial.model, 0.0)],
    "overrelaxed sds": lambda trial: [NonconjugateSds(trial.model, 0.8)],
    "noncentred": lambda trial: [trial.noncentred(0)],
    "focused": lambda trial: [trial.noncentred(1)],
}
MOVES = PERSON_MOVES | POOLED_MOVES | {"inverse Wishart": lambda trial: [InverseWishart(trial.model)]}
EMULATED_MOVES = {
    "group Hamiltonian": lambda trial: [trial.hamiltonian()],
    "partial Hamiltonian": lambda trial: [trial.partial_hamiltonian()],
    "person Hamiltonian": lambda trial: [PersonHamiltonian(trial.hamiltonian())],
    "multiple try": lambda trial: [trial.multiple_try()],
}
CASES = [
    *((Featured, move) for move in EMULATED_MOVES),
    *((target, move) for target in (correlated_normal, two_modes) for move in PERSON_MOVES),
    *((Hierarchy, move) for move in ("independence", *POOLED_MOVES)),
    *((Correlated, move) for move in MOVES),
]


@pytest.mark.parametrize(("target", "move"), CASES)
def test_a_move_leaves_its_target_unchanged(target, move):
    trial = Trial(target())
    p_value, moved = trial.run((MOVES | EMULATED_MOVES)[move](trial))
    assert moved > 0.9
    assert p_value > 0.002


def test_the_check_notices_a_slightly_wrong_move():
    class Wrong(Independence):
        def _propose(self, *arguments):
            proposal = super()._propose(*arguments)
            return proposal._replace(log_hastings=0.9 * proposal.log_hastings)

    trial = Trial(correlated_normal())
    assert trial.run([Wrong(**vars(trial.learned.independence))])[0] < 1e-6


@pytest.mark.parametrize("move", ["overrelaxed effects", "overrelaxed sds", "inverse Wishart", "focused"])
def test_a_move_backward_is_the_same_move_in_reversed_time(move):
    def ends(direction):
        trial = Trial(Correlated())
        before = trial.model.unconstrained(trial.state.population)
        MOVES[move](trial)[0].apply(trial.state, Step(trial.target, trial.threads, 0, direction))
        return before, trial.model.unconstrained(trial.state.population)

    def lead(first, second):
        """Time's arrow would show in these."""
        change = second - first
        return np.vstack([change, change * np.roll(first, 1, axis=0)]).round(9)

    assert agreement(lead(*ends(1)), lead(*ends(-1)[::-1])) > 0.002


def test_the_carrier_is_a_normal_likelihood_itself_however_narrow_the_sample():
    trial = Trial(Correlated())
    normal = fit_carrier(trial.target, trial.state.walkers, 0.05 * trial.sample)
    curvature = np.diag(trial.target.noise**-2.0 + [0, 0, 0, 0, 0, 1])
    assert normal.curvature[:, 0] == pytest.approx(np.tile(curvature, (4, 1, 1)), abs=1e-4)
    slope = trial.target.observed / trial.target.noise**2 - normal.centre[:, 0] @ curvature
    assert normal.slope[:, 0] == pytest.approx(slope, abs=1e-4)


def test_with_an_exact_emulator_short_steps_conserve_the_energy():
    target = Featured()
    target.features = Tapes.of([lambda x: [x[:1], x[1:3], x[3:]]] * target.people, target.dimensions)
    trial = Trial(target)
    before, move = trial.state.population.effects, trial.hamiltonian(step=0.02, steps=24)
    move.apply(trial.state, Step(target, trial.threads, 0))
    jumps = np.abs(trial.state.population.effects - before) / before.std(axis=1, keepdims=True)
    assert (jumps[0] > 0).mean() > 0.97
    assert np.median(jumps) > 0.05


@pytest.mark.parametrize(("value", "to"), [(-1, 40.0), (-1, -25.0), (7, -45.0)])
def test_rounding_takes_no_chain_to_a_singular_population(value, to):
    class Wild(NonCentred):
        def _propose(self, state, step, stream):
            values = self.model.unconstrained(state.population)
            values[value] = to
            new = self.model.constrained(values)
            return new, np.full(CHAINS, 1e9), lambda rows, own: (own.x, np.zeros_like(own.log_prior))

    trial = Trial(Correlated())
    before = trial.statistics()
    with np.errstate(all="ignore"):
        Wild(trial.model, 1.0, None, None).apply(trial.state, Step(trial.target, trial.threads, 0))
    assert (trial.statistics() == before).all()
