"""A reinforcement-learning diffusion for the probabilistic selection task.

Each trial shows one of three pairs. The drift follows the difference between its options' learned values.
"""

import numpy as np

from cartsfit.models import LOG, LOGIT, Column, Parameter, WienerModel, on_trial, record, where, wiener, zeros

PAIRS = ("AB", "CD", "EF")
BETTER_PAYS = (0.8, 0.7, 0.6)  # the chance of a reward; the worse option has the rest


class LearningDiffusion(WienerModel):
    responses = ("worse", "better")  # at the lower bound, then at the upper
    columns = (Column("pair", levels=PAIRS), Column("response", levels=responses), Column("reward", "number"))
    parameters = (
        Parameter("rate_gain", LOGIT, typical=0.15, spread=0.5),  # of learning from a good surprise
        Parameter("rate_loss", LOGIT, typical=0.1, spread=0.5),
        Parameter("scale", LOG, typical=2.5, by_trial=True),  # from value to drift
        Parameter("a", LOG, typical=1.8, by_trial=True),
        Parameter("t0", LOG, typical=0.35, by_trial=True),
    )
    latent = ("drift", "prediction_error")
    cells = (("pair",),)
    feedback_columns = ("reward",)

    @staticmethod
    def recursion(p, trials, out):
        value = zeros(len(PAIRS), 2)  # less 0.5, where a block starts: halfway between the rewards 0 and 1
        for i in range(len(trials)):
            pair, now = trials[i].pair, on_trial(p, out, i)
            drift = now.scale * (value[pair, 1] - value[pair, 0])
            wiener(out, i, drift, now.a, 0.5, now.t0)
            chosen = trials[i].response
            error = trials[i].reward - 0.5 - value[pair, chosen]
            value[pair, chosen] += where(error > 0, p.rate_gain, p.rate_loss) * error
            record(out, i, (drift, error))

    @staticmethod
    def feedback(trial, rng):
        trial.reward = (rng.random() < BETTER_PAYS[trial.pair]) == (trial.response == 1)

    def accuracy(self, person, outcomes):
        return np.where(outcomes["response"] < 0, np.nan, outcomes["response"])

    @classmethod
    def design(cls, rng, options, *, segments):
        """Each block has new options, and shows each pair 20 times."""
        blocks = [rng.permutation(np.repeat(PAIRS, 20)) for _ in range(segments or 4)]
        return {"block": np.repeat(np.arange(len(blocks)) + 1, 60), "pair": np.concatenate(blocks)}
