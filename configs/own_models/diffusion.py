"""A plain diffusion model, with one drift rate for each of five stimulus levels."""

import numpy as np

from cartsfit.models import LOG, LOGIT, Column, Parameter, WienerModel, prior, wiener

LEVELS = ("1", "2", "3", "4", "5")


class Diffusion(WienerModel):
    responses = ("dark", "light")  # at the lower bound, then at the upper
    columns = (Column("stimulus", levels=LEVELS),)
    segment = None  # no trial depends on another, so blocks and order do not matter
    parameters = (
        Parameter("v_1", mu=prior("normal(0, 2)"), typical=-2.0),
        Parameter("v_2", mu=prior("normal(0, 2)"), typical=-1.0),
        Parameter("v_3", mu=prior("normal(0, 2)"), typical=0.0),
        Parameter("v_4", mu=prior("normal(0, 2)"), typical=1.0),
        Parameter("v_5", mu=prior("normal(0, 2)"), typical=2.0),
        Parameter("a", LOG, typical=1.5),
        Parameter("w", LOGIT),
        Parameter("t0", LOG, prior=prior("normal(0, 1.4)"), pooled=False, typical=0.25),
    )
    cells = (("stimulus",),)

    @staticmethod
    def recursion(p, trials, out):
        drifts = (p.v_1, p.v_2, p.v_3, p.v_4, p.v_5)
        for i in range(len(trials)):
            wiener(out, i, drifts[trials[i].stimulus], p.a, p.w, p.t0)

    @classmethod
    def design(cls, rng, options, *, segments):
        """Only `simulate` needs this."""
        return {"stimulus": rng.permutation(np.repeat(LEVELS, 20 * (segments or 4)))}
