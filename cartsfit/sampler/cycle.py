"""Which moves the default sampler makes, and in what order.

A sweep is the Gibbs updates of the population and then one move of the cycle. So it evaluates each chain of
each person once.
"""

from cartsfit.sampler.carrier import fit_carrier
from cartsfit.sampler.crank_nicolson import learn_proposals
from cartsfit.sampler.learning import PersonMoves, joined
from cartsfit.sampler.moves.base import Move
from cartsfit.sampler.moves.gibbs import gibbs_moves
from cartsfit.sampler.moves.noncentred import NonCentred
from cartsfit.sampler.moves.slide import Slide
from cartsfit.sampler.population import PopulationModel
from cartsfit.sampler.target import Target
from cartsfit.sampler.threads import Threads
from cartsfit.sampler.walkers import Walkers
from cartsfit.spec.priors import Floats

_OVERRELAXATION = 0.8
# The history of early burn-in is too narrow, and a normal fitted to it would hold the chains back.
_EARLY_WIDENING, _LATE_WIDENING = 4.0, 1.2
_FIRST_SCALES = 0.1, 0.5
_LONG_STEP = 0.6  # where the joint move cannot take one, the focused move does better
# Few people leave the population's SDs heavy-tailed, and only redraws reach far into them.
_FEW_PEOPLE = 8


class Cycle:
    person_moves: PersonMoves

    def __init__(self, target: Target, model: PopulationModel) -> None:
        self.model, self.gibbs = model, gibbs_moves(model, 0.0)
        self.slide = Slide() if len(target.charts.pivots) else None
        self.noncentred: list[NonCentred] = []  # the joint move, and the focused one

    def learn_population(
        self, target: Target, walkers: Walkers, sample: Floats, history: Floats, early: bool, threads: Threads
    ) -> None:
        """From the people's sample[person, coordinate, point], and unconstrained history[value, draw]."""
        parts = threads.share(
            lambda rows: fit_carrier(target, walkers[rows], sample[rows]), len(sample), most=4
        )
        proposals = learn_proposals(self.model, history, _EARLY_WIDENING if early else _LATE_WIDENING)
        normal, scales = joined(parts), [move.scale for move in self.noncentred] or _FIRST_SCALES
        self.noncentred = [
            NonCentred(self.model, proposal, normal, scale)
            for proposal, scale in zip(proposals, scales, strict=True)
        ]
        self.gibbs = gibbs_moves(self.model, _OVERRELAXATION)

    def sweep(self, turn: int, burning_in: bool) -> list[Move]:
        for move in self.noncentred:
            move.adapting = burning_in
        moves = [move for move in self._moves() if move]
        return [*self.gibbs, moves[turn % len(moves)]]

    def _moves(self) -> tuple[Move | None, ...]:
        (fresh, differential, redraw), slide = self.person_moves, self.slide
        if not self.noncentred:
            return fresh, fresh, differential
        joint, focused = self.noncentred
        carry, spare = (joint, focused) if joint.scale > _LONG_STEP else (focused, joint)
        if self.model.people <= _FEW_PEOPLE:
            return fresh, redraw, carry, slide, redraw, fresh, carry, differential, slide, redraw, spare
        return fresh, carry, slide, fresh, redraw, carry, fresh, slide, carry, fresh, differential, spare
