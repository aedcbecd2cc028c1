"""Roughly how long a fit takes."""

from cartsfit.fitting.study import Study
from cartsfit.fitting.units import Unit

_EVALUATIONS = {"none": 1.3, "group": 1.1}  # of a person and chain in an iteration, annealing included
_PROPOSAL_SECONDS = 2e-6  # what the sampler spends around each evaluation


def cpu_seconds(study: Study, unit: Unit) -> float:
    """For `sampler.iterations`, once the model is compiled."""
    sampler = study.spec.sampler
    evaluations = sampler.chains * sampler.iterations * _EVALUATIONS[study.pooling]
    return evaluations * (unit.cost + _PROPOSAL_SECONDS * len(unit.people))
