"""What the result store cannot hold, refused before any fitting."""

from cartsfit.errors import InputError
from cartsfit.fitting.study import Study
from cartsfit.fitting.units import Unit
from cartsfit.sampler.recording import stored_draws
from cartsfit.store.draws import OTHER_COLUMNS

MAX_SUBGROUPS = 500  # groups × conditions. Each has rows in several tables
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
    _check_subgroups(units)
    largest = max(units, key=lambda unit: len(unit.people))
    if (values := stored_values(study, largest)) > MAX_UNIT_VALUES:
        raise InputError(
            f"{largest.label!r} would store up to {values:,} values (people × draws × parameters), over the"
            f" limit of {MAX_UNIT_VALUES:,} a unit: raise sampler.thin, set sampler.keep_last or lower"
            " sampler.chains"
        )


def _check_subgroups(units: list[Unit]) -> None:
    if (count := len({(unit.group, unit.condition) for unit in units})) > MAX_SUBGROUPS:
        raise InputError(
            f"{count:,} groups × conditions is over the limit of {MAX_SUBGROUPS:,}. If the column is a"
            " covariate, give it another name with data.columns, and use it in a formula"
        )
