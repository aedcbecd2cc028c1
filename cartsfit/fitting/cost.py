"""Roughly how long a fit takes, and how many threads it can use."""

from collections.abc import Sequence

from cartsfit.fitting.study import Study
from cartsfit.fitting.units import Unit
from cartsfit.trials import Person

COMMAND_SECONDS = 2.0  # to start, and to write the study's tables
_EVALUATIONS = 1.15  # rough ones of a person and chain in an iteration, with the exact ones counted in
_START_ITERATIONS = 500  # annealing and the search cost as much as so many
_PERSON_SECONDS = 0.09  # to learn their proposals, and to store and summarise their draws
_TRIAL_SECONDS = 1e-5  # to read it, and to encode it for each stage of annealing
_EARLY_ITERATIONS = 200  # after burn-in, where a unit stops early
_SECONDS_PER_SQUARE = 1.2e-8  # what the sampler spends around an evaluation, by the coordinates squared
_PYTHON_SECONDS = {"none": 3e-4, "group": 6e-4}  # in an iteration
_SECONDS_PER_THREAD = 1e-3  # of an iteration's work; a thread with less costs more than it saves


def usual_iterations(study: Study) -> int:
    """Of a unit that has no trouble converging."""
    sampler = study.spec.sampler
    return (
        min(sampler.burn_in + _EARLY_ITERATIONS, sampler.iterations)
        if sampler.stop_early
        else sampler.iterations
    )


def cpu_seconds(study: Study, unit: Unit, iterations: int) -> float:
    """Once the model is compiled."""
    iteration = _shared_seconds(study, unit.people) + _PYTHON_SECONDS[study.pooling]
    once = sum(_PERSON_SECONDS + _TRIAL_SECONDS * len(person.rows) for person in unit.people)
    return (_START_ITERATIONS + iterations) * iteration + once


def useful_threads(study: Study) -> int:
    """For a study that is one unit."""
    return max(int(_shared_seconds(study, study.people) / _SECONDS_PER_THREAD), 1)


def _shared_seconds(study: Study, people: Sequence[Person]) -> float:
    """The part of an iteration that threads can share."""
    first, around = people[0], _SECONDS_PER_SQUARE * len(study.free) ** 2
    likelihood = sum(map(study.cost, people)) * study.cost(first, study.encode(first)) / study.cost(first)
    return study.spec.sampler.chains * (_EVALUATIONS * likelihood + around * len(people))
