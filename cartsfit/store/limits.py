"""What the result store cannot hold, refused before any fitting."""

import math
from collections import Counter

from cartsfit.errors import InputError
from cartsfit.fitting.study import Study
from cartsfit.fitting.units import Unit
from cartsfit.sampler.recording import stored_draws
from cartsfit.store.draws import OTHER_COLUMNS

MAX_CONTRASTS = 1225  # pairs, as of 50 groups. Each takes about 10 ms, and rows in several tables
MAX_UNIT_VALUES = 1_000_000_000  # 8 GB, which a worker holds a few times over


def stored_values(study: Study, unit: Unit) -> int:
    """The most numbers that the unit's draws can come to, ratios aside."""
    return len(unit.people) * stored_draws(study.spec.sampler) * (len(study.free) + 1)


def check_storable(study: Study, units: list[Unit]) -> None:
    for name in study.names:
        if name in (*OTHER_COLUMNS, "log_likelihood"):
            raise InputError(
                f"a parameter cannot be called {name!r}, which is a column of the draws: rename it"
            )
    _check_contrasts(units)
    largest = max(units, key=lambda unit: len(unit.people))
    if (values := stored_values(study, largest)) > MAX_UNIT_VALUES:
        raise InputError(
            f"{largest.label!r} would store up to {values:,} values (people × draws × parameters), over the"
            f" limit of {MAX_UNIT_VALUES:,} a unit: raise sampler.thin, set sampler.keep_last or lower"
            " sampler.chains"
        )


def _check_contrasts(units: list[Unit]) -> None:
    cells = {(unit.group, unit.condition) for unit in units}
    groups, conditions = (Counter(labels) for labels in zip(*cells, strict=True))
    pairs = sum(math.comb(count, 2) for count in (*groups.values(), *conditions.values()))
    if pairs > MAX_CONTRASTS:
        raise InputError(
            f"{len(groups):,} group(s) in {len(conditions):,} condition(s) make {pairs:,} pairs to contrast,"
            f" over the limit of {MAX_CONTRASTS:,} (50 groups). If the column is a covariate, give it another"
            " name with data.columns, and use it in a formula"
        )
