"""The prior in place of the posterior, for the prior predictive check."""

from collections.abc import Sequence

from cartsfit.analyses.groups import rng_for
from cartsfit.fitting.study import Study
from cartsfit.store.draws import Draws
from cartsfit.store.identity import digest, settings_of
from cartsfit.store.results import Store
from cartsfit.trials import Person


def prior_digest(study: Study) -> str:
    """Of all that the prior's predictions depend on."""
    data = [(one.participant, one.group, one.condition, study.fingerprint(one)) for one in study.people]
    return digest([{**settings_of(study), "sampler": None}, study.model.source_digest, data])


class PriorStore(Store):
    """Results whose draws come from the prior. On each draw, a unit's people share one population."""

    def __init__(self, study: Study, draws: int) -> None:
        super().__init__(study)
        self.draws = draws

    @property
    def digest(self) -> str:
        return prior_digest(self.study)

    def converged(self, person: Person) -> bool:
        return True

    def person_draws(self, person: Person, names: Sequence[str] | None = None) -> Draws:
        study, unit, seed = self.study, self.unit_of(person), self.study.spec.sampler.seed
        _, population = study.draw_prior(unit.people[:1], self.draws, rng_for(seed, "prior", unit.label))
        rng = rng_for(seed, "prior", person.participant, person.condition)
        values = study.person_prior(person, population, self.draws, rng)
        return {name: values[None, :, study.names.index(name)] for name in names or study.names}
