"""Roughly how long a fit takes, and how many threads it can use."""

from collections.abc import Sequence

from cartsfit.fitting.study import Study
from cartsfit.fitting.units import Unit
from cartsfit.models.encoding import Encoded
from cartsfit.trials import Person

# Rough evaluations of a person and chain for each iteration, with the start and the exact ones counted in.
_EVALUATIONS = 1.45
_SECONDS_PER_SQUARE = 1.6e-8  # what the sampler spends around one, by the number of coordinates squared
_PYTHON_SECONDS = {"none": 3e-4, "group": 8e-4}  # in an iteration
_SECONDS_PER_THREAD = 1e-3  # of an iteration's work; a thread with less costs more than it saves


def cpu_seconds(study: Study, unit: Unit) -> float:
    """For `sampler.iterations`, once the model is compiled."""
    iteration = _shared_seconds(study, unit.people) + _PYTHON_SECONDS[study.pooling]
    return study.spec.sampler.iterations * iteration


def useful_threads(study: Study) -> int:
    """For a study that is one unit."""
    return max(int(_shared_seconds(study, study.people) / _SECONDS_PER_THREAD), 1)


def _shared_seconds(study: Study, people: Sequence[Person]) -> float:
    """The part of an iteration that threads can share."""
    likelihood, around = sum(map(study.cost, people)), _SECONDS_PER_SQUARE * len(study.free) ** 2
    if isinstance(first := study.encode(people[0]), Encoded):  # identical trials may be scored as one
        likelihood *= len(first.trials) / len(people[0].wanted)
    return study.spec.sampler.chains * (_EVALUATIONS * likelihood + around * len(people))
