"""Which moves the default sampler makes, and in what order.

A sweep is the Gibbs updates of the population and then one move of the cycle. So it evaluates each chain of
each person once.
"""

from dataclasses import replace

from cartsfit.sampler.carrier import fit_carrier
from cartsfit.sampler.crank_nicolson import learn_proposals
from cartsfit.sampler.learning import PersonMoves, joined
from cartsfit.sampler.moves.base import Move
from cartsfit.sampler.moves.collective import Collective
from cartsfit.sampler.moves.gibbs import gibbs_moves
from cartsfit.sampler.moves.noncentred import NonCentred
from cartsfit.sampler.moves.slide import GroupSlide, Slide
from cartsfit.sampler.population import PopulationModel
from cartsfit.sampler.target import Target
from cartsfit.sampler.threads import Threads
from cartsfit.sampler.walkers import Walkers
from cartsfit.spec.priors import Floats

_OVERRELAXATION = 0.8
# The history of early burn-in is too narrow, and a normal fitted to it would hold the chains back.
_EARLY_WIDENING, _LATE_WIDENING = 4.0, 1.2
_KEPT = 0.8  # of the standard coordinates, by a draw from the mixture that stays near
_FIRST_SCALES = 0.1, 0.5, 0.5
_LONG_STEP = 0.6  # where the joint move cannot take one, the focused move does better
# Few people leave the population's SDs heavy-tailed, and only redraws reach far into them.
_FEW_PEOPLE = 8


class Cycle:
    person_moves: PersonMoves

    def __init__(self, target: Target, model: PopulationModel) -> None:
        self.model, self.gibbs = model, gibbs_moves(model, 0.0)
        self.ridged = len(target.charts.pivots) > 0
        self.collective: list[
            Collective
        ] = []  # the joint and the focused non-centred move, and a group slide

    def learn_population(
        self, target: Target, walkers: Walkers, sample: Floats, history: Floats, early: bool, threads: Threads
    ) -> None:
        """From the people's sample[person, coordinate, point], and unconstrained history[value, draw]."""
        parts = threads.share(
            lambda rows: fit_carrier(target, walkers[rows], sample[rows]), len(sample), most=4
        )
        joint, focused = learn_proposals(self.model, history, _EARLY_WIDENING if early else _LATE_WIDENING)
        normal, scales = joined(parts), [move.scale for move in self.collective] or _FIRST_SCALES
        self.collective = [
            NonCentred(self.model, joint, scales[0], normal),
            NonCentred(self.model, focused, scales[1], normal),
            GroupSlide(self.model, focused.only(target.charts.pivots), scales[2]),
        ]
        self.gibbs = gibbs_moves(self.model, _OVERRELAXATION)

    def sweep(self, turn: int, burning_in: bool) -> list[Move]:
        for move in self.collective:
            move.adapting = burning_in
        moves = self._moves()
        return [*self.gibbs, moves[turn % len(moves)]]

    def _moves(self) -> tuple[Move, ...]:
        fresh, differential, redraw = self.person_moves
        if not self.collective:
            return fresh, fresh, differential
        (joint, focused, together), near, slide = self.collective, replace(fresh, kept=_KEPT), Slide()
        carry, spare = (joint, focused) if joint.scale > _LONG_STEP else (focused, joint)
        few = self.model.people <= _FEW_PEOPLE
        if self.ridged and few:
            return (
                fresh,
                carry,
                together,
                redraw,
                spare,
                near,
                carry,
                slide,
                together,
                spare,
                differential,
                carry,
            )
        if self.ridged:
            half = fresh, carry, slide, near, spare
            return *half, redraw, carry, slide, near, together, *half, differential, carry, fresh
        if few:
            return fresh, redraw, carry, redraw, near, carry, differential, fresh, redraw, spare
        return fresh, carry, fresh, redraw, carry, near, carry, fresh, differential, spare
