"""Each trial's log likelihood and latent states, at one set of values for each person."""

import numpy as np
import pyarrow as pa

from cartsfit.fitting.study import Study
from cartsfit.spec.priors import Floats
from cartsfit.store.results import Store
from cartsfit.trials import open_source
from cartsfit.trials.exporting import columns_at
from cartsfit.trials.source import IDENTIFIERS


def posterior_medians(store: Store) -> Floats:
    """[person, parameter]."""
    names = store.study.names
    draws = (store.person_draws(person, names) for person in store.study.people)
    return np.array([[np.median(each[name]) for name in names] for each in draws])


def evaluate_trials(study: Study, values: Floats) -> pa.Table:
    """A row for each trial of the input, in its order. Excluded trials have only their identifiers."""
    rows = np.sort(np.concatenate([study.trials.excluded_rows, *(person.rows for person in study.people)]))
    source = open_source(study.spec.data)
    counters = [study.model.segment] if study.model.segment else ["block", "game"]
    columns = columns_at(
        source, [name for name in (*IDENTIFIERS, *counters, "trial") if source.has(name)], rows
    )
    source.forget()

    states = {name: np.full(len(rows), np.nan) for name in ("log_likelihood", *study.model.latent)}
    for person, own in zip(study.people, values, strict=True):
        places = np.searchsorted(rows, person.rows)
        for name, traced in study.trace(person, own[None]).items():
            states[name][places] = traced[0]
    return pa.table(columns | {name: pa.array(state, mask=np.isnan(state)) for name, state in states.items()})
