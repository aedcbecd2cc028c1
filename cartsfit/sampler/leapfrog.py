"""Hamiltonian dynamics of a population and all of its people, under the people's emulators.

The population moves in its unconstrained values, and a person in partly non-centred coordinates. Given their
earlier coordinates, the population has a mean m and an SD s for the next. Were their log likelihood
b x - λ x² / 2 there, they would be normal, and z is their standard score in that normal:

    x = m + s e,   e = √w z + w s (b - λ m),   w = 1 / (1 + λ s²)

The log density is then the emulator's, less e² / 2, plus log √w. The steps are in single precision.
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cartsfit.lanes import Lanes, as_lanes, compiled, inline, log, splat, sqrt, zeros
from cartsfit.lanes.compiling import borrowing
from cartsfit.lanes.memory import align_stack
from cartsfit.sampler.emulator import Emulator, Scratch, differentiate, multiply, scratch_for
from cartsfit.sampler.population import Population, row_of_means
from cartsfit.sampler.population_force import Priors, Root, empty_root, fill_root, finish_force
from cartsfit.sampler.tape import Tapes
from cartsfit.spec.priors import Floats


class People(NamedTuple):
    tapes: Tapes
    emulator: Emulator
    information: Floats  # λ, as [person, pooled]
    pull: Floats  # b
    design: Floats  # [person, effect]: what multiplies the effect


class Phase(NamedTuple):
    """Positions, velocities or forces; or, without the chains' axis, matrices that act on those."""

    people: Any  # [person, coordinate, chain]
    group: Any  # [value, chain]


@borrowing
def _normal(people: People, row: int, k: int, mean: Lanes, sd: Lanes) -> tuple[Lanes, Lanes]:
    """√w, and e where z is 0."""
    information = people.information[row, k]
    weight = 1.0 / (1.0 + information * sd * sd)
    return sqrt(weight), weight * sd * (people.pull[row, k] - information * mean)


@compiled
def convert(people: People, population: Population, given: Floats, to_z: bool) -> tuple[Floats, Floats]:
    """x to z or z to x, and the log of that map's Jacobian as [row, chain]."""
    converted, log_slope = given.copy(), np.empty((len(given), given.shape[-1]))
    values, out, root = as_lanes(converted), as_lanes(log_slope), as_lanes(population.root)
    means, innovations = as_lanes(population.means), zeros(len(root))
    for row in range(len(values)):
        for pack in range(values.shape[2]):
            total = splat(0.0)
            for k in range(len(root)):
                mean, sd, own = (
                    means[row_of_means(population, row), k, pack],
                    root[k, k, pack],
                    values[row, k, pack],
                )
                for j in range(population.first[k], k):
                    mean += root[k, j, pack] * innovations[j]
                scale, offset = _normal(people, row, k, mean, sd)
                innovations[k] = (own - mean) / sd if to_z else scale * own + offset
                values[row, k, pack] = (
                    (innovations[k] - offset) / scale if to_z else mean + sd * innovations[k]
                )
                total += log(sd * scale)
            out[row, pack] = -total if to_z else total
    return converted, log_slope


class _Work(NamedTuple):
    tape: Scratch
    means: Any  # [pooled]
    innovations: Any  # e
    scales: Any  # √w
    by_innovation: Any  # the gradient against e, through later coordinates


@partial(compiled, rough=True)
def leapfrog(
    people: People, priors: Priors, inverse_mass: Phase, at: Phase, velocity: Phase, step: Any, steps: int
) -> None:
    """Move one pack of chains in place, by steps of step[person or 1].

    With no steps, the velocity gains one step's acceleration. A population with no velocity stands still.
    """
    align_stack()
    z, v, sizes = _one_pack(at.people), _one_pack(velocity.people), _one_pack(step)
    group, group_velocity = _one_pack(at.group), _one_pack(velocity.group)
    own, root, dimensions = zeros(4, len(priors.first)), empty_root(priors), z.shape[1]
    work = _Work(scratch_for(people.tapes, dimensions), own[0], own[1], own[2], own[3])
    force, change = zeros(dimensions), zeros(dimensions)
    group_force, group_change = zeros(len(group)), zeros(len(group_velocity))
    for number in range(steps + 1):
        kick, drift = 0.5 if steps and number in (0, steps) else 1.0, 1.0 if number < steps else 0.0
        fill_root(priors, group, root, group_force)
        for row in range(len(z)):
            size = sizes[min(row, len(sizes) - 1)]
            _person_force(people, priors, row, z[row], group, root, work, force, group_force)
            multiply(inverse_mass.people[row], force, change)
            _advance(z[row], v[row], change, kick * size, drift * size)
        finish_force(priors, group, root, group_force)
        multiply(inverse_mass.group, group_force, group_change)
        _advance(group, group_velocity, group_change, kick * sizes[0], drift * sizes[0])


@inline
def _one_pack(array: Any) -> Any:
    return as_lanes(array).reshape(array.shape[:-1])


@borrowing
def _advance(position: Any, velocity: Any, acceleration: Any, kick: Any, drift: Any) -> None:
    for k in range(len(velocity)):
        velocity[k] += kick * acceleration[k]
        position[k] += drift * velocity[k]


@borrowing
def _person_force(
    people: People,
    priors: Priors,
    row: int,
    z: Any,
    group: Any,
    root: Root,
    work: _Work,
    force: Any,
    group_force: Any,
) -> None:
    """Write the gradient against z, and add this person's to those against the effects and the root."""
    tape, means, innovations, scales, by_innovation = work
    for k in range(len(z)):
        tape.nodes[k], tape.gradient[k] = z[k], 0.0
    for k in range(len(means)):
        means[k], by_innovation[k] = 0.0, 0.0
    for effect in range(len(priors.owners)):
        means[priors.owners[effect]] += people.design[row, effect] * group[effect]
    for k in range(len(means)):
        mean, sd = means[k], root.entries[k, k]
        for j in range(max(priors.first[k], 0), k):
            mean += root.entries[k, j] * innovations[j]
        scales[k], offset = _normal(people, row, k, mean, sd)
        innovations[k] = scales[k] * z[k] + offset
        tape.nodes[k] = mean + sd * innovations[k]
    differentiate(people.emulator, people.tapes, row, tape)

    for k in range(len(means), len(z)):
        force[k] = tape.gradient[k]
    for k in range(len(means) - 1, -1, -1):
        sd, innovation, weight = root.entries[k, k], innovations[k], scales[k] * scales[k]
        direct = sd * tape.gradient[k]
        own = by_innovation[k] + direct - innovation
        force[k] = own * scales[k]
        stretch = (2.0 * weight - 1.0) * innovation - weight * scales[k] * z[k]  # of e, against log s
        root.by_log_diagonal[k] += direct * innovation + own * stretch + weight - 1.0
        means[k] = by_mean = tape.gradient[k] - own * weight * sd * people.information[row, k]
        for j in range(max(priors.first[k], 0), k):
            by_innovation[j] += by_mean * root.entries[k, j]
            root.by_entry[k, j] += by_mean * innovations[j]
    for effect in range(len(priors.owners)):
        group_force[effect] += people.design[row, effect] * means[priors.owners[effect]]
