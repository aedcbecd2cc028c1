"""Chains that start as exact draws must still be exact draws after any move."""

import numpy as np
import pytest

from cartsfit.sampler.crew import Crew
from cartsfit.sampler.gibbs import Steering, update_group
from cartsfit.sampler.learning import GroupProposals, PersonProposals
from cartsfit.sampler.moves import crossover, differential, independence, noncentred, redraw
from cartsfit.sampler.streams import Stream, keys_of
from cartsfit.sampler.walkers import Walkers
from tests.sampler.targets import Hierarchy, agreement, correlated_normal, two_modes

CHAINS, STEPS = 8000, 60


class Trial:
    def __init__(self, target):
        self.target, self.rng, self.crew = target, np.random.default_rng(1), Crew(1)
        x, self.group = target.exact(self.rng, CHAINS)
        keys = keys_of(range(target.people))
        self.walkers = Walkers.at(target, np.arange(target.people), keys, x, CHAINS)
        # A small, shifted sample: a move must be right however poor its proposal is.
        sample, self.history = target.exact(self.rng, 400)
        sample += 0.05 * sample.std(axis=-1, keepdims=True)
        self.learned = PersonProposals.learn(sample, self.history, keys, 0, self.crew)

    def group_stream(self, step):
        return Stream(keys_of("ab"), step, CHAINS)

    def offer(self, proposal, stream, walkers=None):
        (walkers or self.walkers).step(self.target, proposal, self.group, stream)

    def differential(self, step):
        stream = self.walkers.stream(step)
        self.offer(differential.propose(self.walkers.x, self.learned.archive, stream), stream)

    def independence(self, step):
        stream, learned = self.walkers.stream(step), self.learned
        self.offer(
            independence.propose(self.walkers.x, learned.mixture, learned.warp, self.group, stream), stream
        )

    def without_hastings(self, step):
        stream, learned = self.walkers.stream(step), self.learned
        proposal = independence.propose(self.walkers.x, learned.mixture, learned.warp, self.group, stream)
        self.offer(proposal._replace(log_hastings=0.9 * proposal.log_hastings), stream)

    def crossover(self, step):
        stream, halves = self.walkers.stream(step), crossover.halves(CHAINS, CHAINS)
        for moving, still in (halves, halves[::-1]):
            self.offer(crossover.propose(self.walkers.x, still, stream), stream, self.walkers.only(moving))

    def redraw(self, step):
        stream = self.walkers.stream(step)
        self.offer(redraw.propose(self.walkers.x, self.learned.ridges, self.group, stream), stream)

    def gibbs(self, step, steering=None, direction=1):
        x, priors, stream = self.walkers.x, self.target.hyperpriors, self.group_stream(step)
        self.group = update_group(x, self.group, priors, stream, steering or Steering(), direction)

    def overrelaxed_gibbs(self, step, direction=1):
        self.gibbs(step, GroupProposals.learn(self.history, self.target).steering, direction)

    def noncentred(self, step):
        stream = self.group_stream(step)
        new = GroupProposals.learn(self.history, self.target).step(self.group, 1.5, stream)
        self.group, _ = noncentred.step(
            self.target, self.walkers, self.learned.normal, self.group, new, stream, self.crew
        )

    def run(self, move):
        """How well the moved chains agree with fresh exact draws, and the share that moved at all."""
        before = self.target.statistics(self.walkers.x, self.group)
        for step in range(STEPS):
            getattr(self, move)(step)
        after = self.target.statistics(self.walkers.x, self.group)
        exact = self.target.statistics(*self.target.exact(self.rng, 4 * CHAINS))
        return agreement(after, exact), (after != before).any(axis=0).mean()


ANY_TARGET = [
    (target, move)
    for target in (correlated_normal, two_modes, Hierarchy)
    for move in ("differential", "independence", "crossover")
]
GROUP_ONLY = [(Hierarchy, move) for move in ("redraw", "gibbs", "overrelaxed_gibbs", "noncentred")]


@pytest.mark.parametrize(("target", "move"), ANY_TARGET + GROUP_ONLY)
def test_a_move_leaves_its_target_unchanged(target, move):
    p_value, moved = Trial(target()).run(move)
    assert moved > 0.9
    assert p_value > 0.002


def test_the_group_update_backward_is_the_same_update_in_reversed_time():
    def ends(direction):
        trial = Trial(Hierarchy(people=2))
        before = trial.group
        trial.overrelaxed_gibbs(0, direction)
        return [
            (np.log(np.abs(at.mu - trial.walkers.x[:, :2].mean(0))), np.log(at.sigma))
            for at in (before, trial.group)
        ]

    def lead(first, second):
        """The mean's first distance from the people, against the SD's change. Time's arrow shows in it."""
        return first[0] * (second[1] - first[1])

    forward, backward = ends(1), ends(-1)
    assert agreement(lead(*forward), lead(*backward[::-1])) > 0.002
    assert agreement(lead(*forward), lead(*forward[::-1])) < 1e-6


def test_steering_recovers_a_conjugate_prior():
    """inv_gamma(3, 2) on the variance counts as 6 people with a sum of squares of 4."""
    steering = Steering.near(np.array([[0.7]]), Hierarchy.hyperpriors[:1], people=5)
    assert (steering.people, steering.squares) == (pytest.approx(6, rel=1e-3), pytest.approx(4, rel=1e-3))


def test_the_check_notices_a_slightly_wrong_move():
    assert Trial(correlated_normal()).run("without_hastings")[0] < 1e-6
