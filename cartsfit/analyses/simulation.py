"""Simulated studies: a plan, true values for its people, and the trials that follow from them."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from cartsfit.analyses.plan import covariates_of, kept_columns, plan_of
from cartsfit.analyses.truth import Truth
from cartsfit.design.identifiers import as_read
from cartsfit.fitting.study import Study, load_study
from cartsfit.spec.priors import Floats
from cartsfit.spec.schema import Spec
from cartsfit.trials.exporting import table_of
from cartsfit.trials.opening import TableData


@dataclass(frozen=True)
class Simulated:
    study: Study  # its people have the simulated outcomes, so it can be fitted as it is
    values: Floats  # the truth: [person, parameter], on the natural scale

    def trials(self) -> pa.Table:
        return table_of(self.study.as_read)

    def truth(self) -> pa.Table:
        """The true values with people's covariates, as `--params` takes them."""
        study, covariates = self.study, covariates_of(self.study.spec.simulate)
        firsts = [
            replace(
                as_read(one, study.identifiers)[0],
                condition=one.condition,
                columns={name: one.columns[name][:1] for name in covariates if name not in study.names},
                rows=one.rows[:1],
            )
            for one in study.people
        ]
        table = table_of(firsts)
        for name, values in zip(study.names, self.values.T, strict=True):
            table = table.append_column(name, [values])
        return table

    def as_fitted(self) -> Study:
        """The study that `fit` would read: what is scored, and some priors, follow from the outcomes."""
        spec, model = self.study.spec, self.study.model
        # Only a regression may drop rows by their outcome. All other such rows are gone already.
        filters = spec.data.model_dump(
            include={"rt_min", "score_where", *["keep_rows"] * (not model.outcomes)}
        )
        data = TableData(path=Path("the simulated trials"), table=self.trials(), **filters)
        return load_study(spec.model_copy(update={"data": data}), extra=kept_columns(spec))


def simulate_study(spec: Spec, rng: np.random.Generator) -> Simulated:
    """The study in the spec's `simulate` block."""
    return simulate_people(plan_of(spec, rng), rng)


def simulate_people(plan: Study, rng: np.random.Generator) -> Simulated:
    truth = Truth(plan)
    coefficients = truth.draw(rng)
    simulated = simulate_outcomes(plan, truth.values(plan, coefficients), rng)
    if set(plan.design.slopes.values()) <= {"outcome"}:
        return simulated
    # A parameter with slopes has its value at the average of the scored trials, which the outcomes decide.
    study = simulated.as_fitted()
    return Simulated(study, truth.values(study, coefficients))


def simulate_outcomes(study: Study, values: Floats, rng: np.random.Generator) -> Simulated:
    """Each person's own sequence with new outcomes, from values[person, parameter]."""
    twins = [
        study.model.twin(person, study.scored(person), own, rng)
        for person, own in zip(study.people, values, strict=True)
    ]
    return Simulated(study.subset(twins), values)
