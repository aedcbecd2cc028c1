"""A taped formula against NumPy's own values, and against finite differences."""

import numpy as np
import pytest

from cartsfit.lanes import as_lanes, compiled
from cartsfit.sampler.emulator import Emulator, differentiate, scratch_for
from cartsfit.sampler.tape import Tapes

GRID = np.linspace(-1, 1, 128)
FORMULAS = [
    lambda x: [x[0] * x[1] - 2 * x[2], np.log(1 + np.exp(x[0])) / (3 + x[1]), (x[2] + 4) ** 0.5, x[0]],
    lambda x: [np.interp(x[0] - x[1], GRID, np.sin(3 * GRID)), x[2] * x[2], np.exp(0.5 - x[1]), 7.0, x[1]],
]


def gradients(emulator, tapes, x, out):
    points, found, at = as_lanes(x), as_lanes(out), scratch_for(tapes, x.shape[1])
    for row in range(len(points)):
        for pack in range(points.shape[2]):
            for k in range(points.shape[1]):
                at.nodes[k], at.gradient[k] = points[row, k, pack], 0.0
            differentiate(emulator, tapes, row, at)
            for k in range(points.shape[1]):
                found[row, k, pack] = at.gradient[k]


def test_an_emulator_has_the_value_and_the_gradient_of_its_formula():
    rng, tapes = np.random.default_rng(0), Tapes.of([lambda x, each=each: [each(x)] for each in FORMULAS], 3)
    x, root = rng.uniform(-1, 1, (2, 3, 64)), rng.normal(size=(2, 4, 4))
    centre, slope = rng.normal(size=(2, 2, 4))
    emulator = Emulator(*(each.astype(np.float32) for each in (centre, slope, root @ root.mT)))

    def literal(x):
        features = [
            [each for each in formula(own) if np.ndim(each)] for formula, own in zip(FORMULAS, x, strict=True)
        ]
        offsets = np.array(features) - centre[..., None]
        return np.einsum("rf,rfp->rp", slope, offsets) - 0.5 * np.square(root.mT @ offsets).sum(axis=1)

    assert emulator.levels(tapes, x) == pytest.approx(literal(x), rel=2e-3, abs=2e-3)
    found, singles = np.empty(x.shape, np.float32), x.astype(np.float32)
    compiled(gradients, rough=True)(emulator, tapes, singles, found)
    differences = np.stack(
        [(literal(x + step[:, None]) - literal(x)) / 1e-7 for step in 1e-7 * np.eye(3)], axis=1
    )
    assert found == pytest.approx(differences, rel=5e-3, abs=5e-3)
