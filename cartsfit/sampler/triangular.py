"""Cholesky's factorisation and its solves, in place, on lanes.

Row i of a matrix is 0 before column first[i] (skyline form). That holds for its factor too, so a diagonal or
block-diagonal matrix costs only what its blocks do. Only the lower triangle is read.
"""

from typing import Any

from cartsfit.lanes import splat, sqrt
from cartsfit.lanes.compiling import borrowing
from cartsfit.sampler.target import Integers


@borrowing
def cholesky(matrix: Any, per_diagonal: Any, first: Integers) -> None:
    """Replace `matrix` by L, where it was L L', and write the reciprocals of L's diagonal."""
    for i in range(len(matrix)):
        diagonal, start = matrix[i, i], max(first[i], 0)  # an index that cannot be negative is faster
        for j in range(start, i):
            entry = matrix[i, j]
            for k in range(start, j):
                entry -= matrix[i, k] * matrix[j, k]
            entry *= per_diagonal[j]
            matrix[i, j] = entry
            diagonal -= entry * entry
        matrix[i, i] = sqrt(diagonal)
        per_diagonal[i] = 1.0 / matrix[i, i]


@borrowing
def invert(root: Any, first: Integers, inverse: Any) -> None:
    """Write L⁻¹, for an L that is block-diagonal."""
    for i in range(len(root)):
        inverse[i, i] = 1.0 / root[i, i]
        for j in range(first[i], i):
            total = splat(0.0)
            for k in range(j, i):
                total -= root[i, k] * inverse[k, j]
            inverse[i, j] = total * inverse[i, i]


@borrowing
def solve(root: Any, per_diagonal: Any, first: Integers, vector: Any) -> None:
    """Replace v by L⁻¹ v."""
    for i in range(len(root)):
        total = vector[i]
        for j in range(max(first[i], 0), i):
            total -= root[i, j] * vector[j]
        vector[i] = total * per_diagonal[i]


@borrowing
def solve_transposed(root: Any, per_diagonal: Any, first: Integers, vector: Any) -> None:
    """Replace v by L'⁻¹ v."""
    for i in range(len(root) - 1, -1, -1):
        vector[i] = value = vector[i] * per_diagonal[i]
        for j in range(max(first[i], 0), i):
            vector[j] -= root[i, j] * value
