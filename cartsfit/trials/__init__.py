"""Files to checked trials, person by person."""

from cartsfit.trials.expressions import names_in, where
from cartsfit.trials.opening import open_source
from cartsfit.trials.reading import read_trials
from cartsfit.trials.records import Column, Person, Trials
from cartsfit.trials.source import Source

__all__ = ["Column", "Person", "Source", "Trials", "names_in", "open_source", "read_trials", "where"]
