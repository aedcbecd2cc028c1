"""A unit's population: as the sampler takes it, and in the formulas' own coding."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cartsfit.design.group import GroupParameter
from cartsfit.design.products import orthogonal
from cartsfit.design.submodel import Submodel
from cartsfit.errors import InputError
from cartsfit.spec.population import PopulationDraws, PopulationPrior, Spread
from cartsfit.spec.priors import Floats


class Population:
    """The sampler's effects are on orthogonal covariates, so a year of birth is no harder than a z-score."""

    def __init__(
        self,
        submodels: Sequence[Submodel],
        centrings: Sequence[Floats],
        blocks: Sequence[Sequence[str]],
        people: int,
    ) -> None:
        pooled = [(each, own) for each, own in zip(submodels, centrings, strict=True) if each.pooled.any()]
        self.submodels = [each for each, _ in pooled]
        self.coefficients = [one for each in self.submodels for one in each.coefficients if one.pooled]
        self.centring = _diagonal([own[np.ix_(each.pooled, each.pooled)] for each, own in pooled])
        covariates, effects, codings = [np.ones(people)], [], []
        for each, centring in pooled:
            rows = []
            for row in centring[each.pooled]:
                weights = np.broadcast_to(each.covariates(row), (people, len(each.effects)))
                basis = orthogonal(weights)[1]
                effects.append([_place(column, covariates) for column in basis.T])
                rows.append(basis.T @ weights / people)
            codings.append(_square(np.vstack(rows), each))
        self.coding = _diagonal(codings)  # from the formulas' effects to the sampler's
        decoding = np.linalg.inv(self.coding)
        with_priors = _diagonal([each.prior_coding for each in self.submodels]) @ decoding
        mean, sd = np.reshape(
            [one.arguments for each in self.submodels for one in each.effect_priors], (-1, 2)
        ).T
        names = [each.name for each in self.coefficients]
        self.prior = PopulationPrior(
            np.column_stack(covariates),
            np.array([(k, column) for k, own in enumerate(effects) for column in own], np.int64).reshape(
                -1, 2
            ),
            np.linalg.solve(with_priors, mean),
            with_priors.T * sd**-2.0 @ with_priors,
            [Spread(each.sigma, each.on_variance) for each in self.coefficients],
            [[names.index(name) for name in block] for block in blocks],
        )
        self.locations, weights = _gather([list(each.locations()) for each in self.submodels])
        self.location_weights = weights @ decoding  # on the sampler's effects
        self.spreads, self.spread_weights = _gather([list(each.spreads()) for each in self.submodels])
        sds = [each for each in self.spreads if each.role == "sd"]
        terms = [(each.parameter, each.term) for each in sds]
        stems = [each.name.removesuffix("_sigma") for each in sds]
        self._pairs = np.array(self.prior.pairs, np.int64).reshape(-1, 2).T
        self.correlations = [
            GroupParameter(
                f"corr({stems[i]}, {stems[j]})", *terms[i], "correlation", leading=False, other=terms[j]
            )
            for i, j in self.prior.pairs
        ]

    @property
    def parameters(self) -> list[GroupParameter]:
        order = [each.choice.name for each in self.submodels]
        own = sorted([*self.locations, *self.spreads], key=lambda each: order.index(each.parameter))
        return own + self.correlations

    def counterparts(self, coordinates: Floats) -> dict[str, Floats]:
        """From one person's coordinates[pooled, draw]."""
        names, weights = _gather([list(each.counterparts()) for each in self.submodels])
        return dict(zip(names, weights @ np.linalg.solve(self.centring, coordinates), strict=True))

    def prior_of(self, people: Sequence[int]) -> PopulationPrior:
        return replace(self.prior, covariates=self.prior.covariates[list(people)])

    def name(self, draws: PopulationDraws) -> dict[str, Floats]:
        """The columns of the group's draws."""
        shape = draws.sds.shape[1:]
        sds, correlations = (each.reshape(len(each), int(np.prod(shape))) for each in draws[1:])
        decentring = np.linalg.inv(self.centring).astype(float)
        weights = self.spread_weights @ decentring
        spreads = np.sqrt([self._covariance(each, each, sds, correlations) for each in weights])
        values = [
            *np.tensordot(self.location_weights, draws.effects, 1),
            *spreads,
            *self._recoded(decentring, sds, correlations)[1],
        ]
        named = dict(zip([*self.locations, *self.spreads, *self.correlations], values, strict=True))
        return {each.name: named[each].reshape(shape) for each in self.parameters}

    def unname(self, columns: Mapping[str, Floats]) -> PopulationDraws:
        """From columns with one axis."""
        effects, sds = (
            np.array([columns[each.name] for each in (*self.locations, *self.spreads) if each.role == role])
            for role in ("mean", "sd")
        )
        correlations = np.reshape([columns[each.name] for each in self.correlations], (-1, sds.shape[1]))
        return PopulationDraws(self.coding @ effects, *self._recoded(self.centring, sds, correlations))

    def _recoded(self, matrix: Floats, sds: Floats, correlations: Floats) -> tuple[Floats, Floats]:
        new = np.sqrt([self._covariance(row, row, sds, correlations) for row in matrix])
        pairs = [
            self._covariance(matrix[i], matrix[j], sds, correlations) / (new[i] * new[j])
            for i, j in self.prior.pairs
        ]
        return new, np.reshape(pairs, correlations.shape)

    def _covariance(self, one: Floats, other: Floats, sds: Floats, correlations: Floats) -> Floats:
        """Of two weighted sums of the coordinates, on each draw."""
        own, (i, j) = np.flatnonzero(one * other), self._pairs
        weights = one[i] * other[j] + one[j] * other[i]
        used = np.flatnonzero(weights)
        return (one * other)[own] @ sds[own] ** 2 + weights[used] @ (
            correlations[used] * sds[i[used]] * sds[j[used]]
        )


def _place(column: Floats, known: list[Floats]) -> int:
    for index, other in enumerate(known):
        if np.allclose(column, other, rtol=0, atol=1e-9):
            return index
    known.append(column)
    return len(known) - 1


def _square(coding: Floats, submodel: Submodel) -> Floats:
    if len(coding) != len(submodel.effects):
        raise InputError(
            f"{submodel.choice.source}: {submodel.choice.formula!r} gives several of a person's"
            " coefficients one effect in common. Keep the intercept, or cross the terms:"
            " '0 + session + session:age'"
        )
    return coding


def _gather[Name](parts: Sequence[Sequence[tuple[Name, Floats]]]) -> tuple[list[Name], Floats]:
    weights = _diagonal([np.array([weights for _, weights in part]) for part in parts])
    return [parameter for part in parts for parameter, _ in part], weights


def _diagonal(blocks: Sequence[Floats]) -> Floats:
    """SciPy's block_diag, without its import."""
    matrix = np.zeros((sum(len(block) for block in blocks), sum(block.shape[1] for block in blocks)))
    row = column = 0
    for block in blocks:
        height, width = block.shape
        matrix[row : row + height, column : column + width] = block
        row, column = row + height, column + width
    return matrix
