"""The models. The names here are all that a model of your own needs: see docs/own-models.md."""

from cartsfit.decision.race import race
from cartsfit.decision.tally import record
from cartsfit.decision.wiener import wiener
from cartsfit.lanes import clip, exp, inline, log, maximum, minimum, sqrt, where, zeros
from cartsfit.models.chart import Log, Scale, Shift
from cartsfit.models.parameters import Parameter
from cartsfit.models.race_model import RaceModel
from cartsfit.models.wiener_model import WienerModel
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
    "exp",
    "inline",
    "log",
    "maximum",
    "minimum",
    "prior",
    "race",
    "record",
    "sqrt",
    "where",
    "wiener",
    "zeros",
]
