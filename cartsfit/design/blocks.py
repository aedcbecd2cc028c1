"""Which of a unit's coefficients are correlated over people."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from cartsfit.design.submodel import Submodel
from cartsfit.errors import InputError
from cartsfit.spec.priors import Prior
from cartsfit.spec.schema import MAX_CORRELATED
from cartsfit.spec.validation import suggest

_UNIFORM = 2.0  # the degrees of freedom at which each correlation is uniform


def correlate(submodels: Sequence[Submodel], asked: str | Sequence[str]) -> tuple[list[list[str]], list[str]]:
    """The blocks, by their coefficients' names, and notes. A block's SD priors get one shape."""
    listed = () if isinstance(asked, str) else asked
    known = [
        name for each in submodels for name in (each.choice.name, *(one.name for one in each.coefficients))
    ]
    for name in set(listed) - set(known):
        raise InputError(f"correlations: there is no parameter {name!r}{suggest(name, known)}")
    members: dict[str, list[tuple[Submodel, int]]] = defaultdict(list)
    notes = []
    for submodel in submodels if asked != "none" else ():
        for index, each in enumerate(submodel.coefficients):
            named = submodel.choice.name in listed or each.name in listed
            if each.pooled and each.sigma.family == "half_t" and not each.on_variance:
                members["" if named or asked == "all" else submodel.choice.name].append((submodel, index))
            elif named:
                raise InputError(
                    f"correlations: {each.name!r} is not pooled with a half_t prior on its sigma, which a"
                    f" correlation needs (it has {each.describe()})"
                )
            elif each.pooled and (asked == "all" or (submodel.slopes and submodel.has_written_spread(index))):
                notes.append(f"{each.name} is correlated with nothing, since its sigma is not a half_t.")
    if asked not in ("own", "none") and len(members[""]) < 2:
        raise InputError("correlations: it takes two pooled coefficients with half_t priors on their sigmas")
    if len(members[""]) > MAX_CORRELATED:
        raise InputError(
            f"correlations: {len(members[''])} coefficients is over the limit of {MAX_CORRELATED}"
        )
    notes += [
        f"The coefficients of {name} are independent, since there are over {MAX_CORRELATED}."
        for name, block in members.items()
        if len(block) > MAX_CORRELATED
    ]
    return [_share_freedom(block) for block in members.values() if 1 < len(block) <= MAX_CORRELATED], notes


def _share_freedom(block: Sequence[tuple[Submodel, int]]) -> list[str]:
    written = {
        submodel.coefficients[index].sigma.arguments[0]: submodel.coefficients[index].name
        for submodel, index in block
        if submodel.has_written_spread(index)
    }
    if len(written) > 1:
        raise InputError(
            f"parameters: {' and '.join(written.values())} are correlated, so the half_t priors of their"
            " sigmas need the same degrees of freedom. Or set correlations: none"
        )
    for submodel, index in block:
        each = submodel.coefficients[index]
        sigma = Prior("half_t", (min(written, default=_UNIFORM), each.sigma.arguments[1]))
        submodel.coefficients[index] = replace(each, sigma=sigma)
    return [submodel.coefficients[index].name for submodel, index in block]
