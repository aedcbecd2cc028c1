"""The models. The names here are all that a model of your own needs: see docs/own-models.md."""

from cartsfit.design.parameters import Parameter
from cartsfit.lanes import clip, exp, inline, log, maximum, minimum, sqrt, where, zeros
from cartsfit.models.chart import Log, Scale, Shift
from cartsfit.models.race_model import RaceModel
from cartsfit.models.wiener_model import WienerModel
from cartsfit.rules.diffusion import diffusion
from cartsfit.rules.race import lba, race, racing_diffusion
from cartsfit.rules.tally import on_trial, record
from cartsfit.rules.wiener import wiener
from cartsfit.spec.links import IDENTITY, LOG, LOGIT, Link
from cartsfit.spec.priors import parse_prior as prior
from cartsfit.trials import Column

__all__ = [
    "IDENTITY",
    "LOG",
    "LOGIT",
    "Column",
    "Link",
    "Log",
    "Parameter",
    "RaceModel",
    "Scale",
    "Shift",
    "WienerModel",
    "clip",
    "diffusion",
    "exp",
    "inline",
    "lba",
    "log",
    "maximum",
    "minimum",
    "on_trial",
    "prior",
    "race",
    "racing_diffusion",
    "record",
    "sqrt",
    "where",
    "wiener",
    "zeros",
]
