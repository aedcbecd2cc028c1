"""A model matrix as products of its factors' columns, and the linear algebra that compares them."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from cartsfit.spec.priors import Floats
from cartsfit.trials.records import Mask, Rows

_TOLERANCE = 1e-9  # of a residual, relative to the column
_ROWS_AT_ONCE = 50_000


class Label(NamedTuple):
    """One column of one factor."""

    factor: str  # session
    name: str  # session[T.post]


Product = tuple[Label, ...]  # () is the intercept


class Predictors(NamedTuple):
    columns: dict[str, Product]  # the model matrix, by formulaic's names
    values: dict[Label, Floats]  # on every trial; NaN on an unscored one that has none
    variables: dict[str, frozenset[str]]  # by factor: the table's columns that it reads
    numeric: set[str]  # the factors that are not categorical

    def on(self, labels: Product, trials: Mask | Rows | slice) -> Floats | float:
        return math.prod((self.values[label][trials] for label in labels), start=1.0)


def factors_of(labels: Product) -> frozenset[str]:
    return frozenset(label.factor for label in labels)


def part_of(labels: Product, factors: Iterable[str]) -> Product:
    return tuple(label for label in labels if label.factor in factors)


def shortened(
    predictors: Predictors, products: Iterable[Product], scored: Mask
) -> Callable[[Iterable[Product]], Floats]:
    """Short stand-ins for the products' columns, whose inner products are the scored trials' means.

    They are the R of a QR decomposition, so a regression among them costs nothing however many trials
    there are, and stays accurate where a year is squared.
    """
    places = {key: n for n, key in enumerate(dict.fromkeys(map(frozenset, [(), *products])))}
    short: Any = np.empty((0, len(places)))
    for start in range(0, len(scored), _ROWS_AT_ONCE):
        trials = slice(start, start + _ROWS_AT_ONCE)
        columns = np.empty((len(scored[trials]), len(places)))
        for key, place in places.items():
            columns[:, place] = predictors.on(tuple(sorted(key)), trials)
        short = np.linalg.qr(np.vstack([short, columns[scored[trials]] / np.sqrt(scored.sum())]), mode="r")
    return lambda wanted: short[:, [places[frozenset(labels)] for labels in wanted]]


def regress(basis: Floats, targets: Floats) -> tuple[Floats, Floats]:
    """coefficients[basis column, target] and the residuals' lengths. Rounding errors come back as 0."""
    sizes, lengths = (np.linalg.norm(each, axis=0) for each in (basis, targets))
    sizes[sizes == 0] = 1
    scaled = np.linalg.lstsq(basis / sizes, targets, rcond=_TOLERANCE / 100)[0]
    residuals = np.linalg.norm(targets - basis / sizes @ scaled, axis=0)
    scaled[np.abs(scaled) <= _TOLERANCE * lengths] = 0
    return scaled / sizes[:, None], np.where(residuals > _TOLERANCE * lengths, residuals, 0.0)


def orthogonal(columns: Floats) -> tuple[list[int], Floats]:
    """The columns that do not follow from earlier ones, and what each adds, with a mean square of 1."""
    kept, basis = [], np.empty((len(columns), 0))
    for index, column in enumerate(columns.T):
        new = column
        for _ in range(2):  # once leaves too much where columns are nearly alike
            new = new - basis @ (basis.T @ new) / len(new)
        if (size := np.sqrt(np.mean(new**2))) > _TOLERANCE * np.sqrt(np.mean(column**2)):
            kept.append(index)
            basis = np.column_stack([basis, new / size])
    return kept, basis


class Coding(NamedTuple):
    """How a list of columns stands to the same columns centred and scaled."""

    averaging: Floats  # takes their coefficients to each one's average over the other predictors
    has_average: Mask  # whether any other coefficient enters that average
    scales: Floats  # the SD of what a column adds to the constant and to lower terms of its variables
    is_level: Mask  # the intercept, or the cell means that stand in for it


def coding_of(
    columns: Sequence[Product],
    short: Callable[[Iterable[Product]], Floats],
    mean: Callable[[Product], float],
    variables: Mapping[str, frozenset[str]],
) -> Coding:
    count, terms = len(columns), [factors_of(labels) for labels in columns]
    coding = Coding(np.eye(count), np.zeros(count, bool), np.ones(count), np.zeros(count, bool))
    reads = {term: frozenset().union(*(variables[factor] for factor in term)) for term in terms}
    for term in reads:
        own, lower = np.array([(other == term, other <= term) for other in terms]).T
        ours = short(_chosen(columns, own))
        # Averaged over the factors outside the term, every other column is a sum of these and lower ones.
        others = _chosen(columns, ~lower)
        shares, missed = regress(
            short(_chosen(columns, lower)), short(part_of(each, term) for each in others)
        )
        shares = shares[own[lower]] * (missed == 0)
        rests = [mean(part_of(each, factors_of(each) - term)) for each in others]
        coding.averaging[np.ix_(own, ~lower)] = shares * rests
        coding.has_average[own] = shares.any(axis=1)

        related = np.array([other != term and reads[other] <= reads[term] for other in terms])
        _, spreads = regress(short([(), *_chosen(columns, related)]), ours)
        coding.scales[own] = np.where(spreads > 0, spreads, np.linalg.norm(ours, axis=0))
        coding.is_level[own] = np.allclose(ours.sum(axis=1), short([()])[:, 0])
    return coding


def _chosen(columns: Sequence[Product], wanted: Mask) -> list[Product]:
    return [columns[index] for index in np.flatnonzero(wanted).tolist()]
