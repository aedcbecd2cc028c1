"""What the task-switching parameters imply over practice, and within a run of one task."""

from typing import TYPE_CHECKING

import numpy as np

from cartsfit.models.presentation import Fitted, Subgroup

if TYPE_CHECKING:
    import pandas as pd

    from cartsfit.models.presentation import Members, Quantities, Values
    from cartsfit.models.task_switching.model import TaskSwitching
    from cartsfit.spec.priors import Floats
    from cartsfit.trials import Person

POSITIONS = np.arange(1, 11)
_MOST_GAMES, _RUN_GAMES, _AHEAD_GAMES = 60, 3, 15
_AHEAD = ("drift", "drift_scaled", "slope_cued", "v")


def ratios(model: TaskSwitching, values: Values, games: Floats) -> dict[str, Floats]:
    """What the data determine. Those that change with practice are averaged over `games`."""
    scaled = {f"{name}_scaled": values[name] / values["sigma"] for name in ("theta_c", "theta_o", "alpha")}
    v, u = (model.curve(name, values, games) for name in "vu")
    evidence = {f"{name}_v_scaled": scaled[f"{name}_scaled"] * v.mean(1) for name in ("theta_c", "theta_o")}
    return {**scaled, **evidence, "u_over_v": (u / v).mean(1)}


def ratios_over_shared_games(model: TaskSwitching, members: Members) -> Quantities:
    """Over people's own games, unequal practice would look like a difference between their groups."""
    # A subgroup covers the games from its typical first to its typical last.
    spans = {
        subgroup: np.median([(own.min(), own.max()) for own in map(model.games, people)], 0)
        for subgroup, people in members.items()
    }

    # A pooled person's curves are known in games that they did not play, so everyone has the same ones.
    pooled = model.pooling == "group"
    played = np.unique(np.concatenate([model.games(one) for people in members.values() for one in people]))

    def shared(subgroups: list[Subgroup]) -> tuple[float, float]:
        if len(subgroups) == 1 and not pooled:
            return -np.inf, np.inf
        return max(spans[each][0] for each in subgroups), min(spans[each][1] for each in subgroups)

    first, last = shared(list(spans))
    limits = dict.fromkeys(spans, (first, last))
    if first > last:  # as where the conditions follow one another, and the games are numbered through them
        limits = {one: shared([each for each in spans if each.condition == one.condition]) for one in spans}

    def comparable(person: Person, values: Values) -> dict[str, Floats]:
        (first, last), games = limits[Subgroup.of(person)], played if pooled else model.games(person)
        games = games[(first <= games) & (games <= last)]
        return ratios(model, values, games if len(games) else np.array([np.nan]))

    return comparable


def over_practice(model: TaskSwitching, values: Values, games: Floats) -> dict[str, Floats]:
    """Each [game, draw], after so many games of practice."""
    v, u, log_g, log_h = (np.ascontiguousarray(model.curve(name, values, games).T) for name in "vugh")
    g, h = np.exp(log_g), np.exp(log_h)
    # The correct response's, once the activations have settled, with half of the trials congruent.
    drift = v * values["theta_c"] + u * (values["theta_c"] + values["theta_o"]) / 2
    slopes = {"slope_cued": g * (v - u) * np.exp(-g / 2), "slope_uncued": -h * (v - u) * np.exp(-h / 2)}
    return {"v": v, "u": u, "g": g, "h": h, **slopes, "drift": drift, "drift_scaled": drift / values["sigma"]}


def within_run(curves: Values) -> dict[str, Floats]:
    """Each [game, position, draw]: the activations in a run that follows a long run of the other task."""
    v, u, g, h = (curves[name][:, None] for name in "vugh")
    steps = POSITIONS[:, None]
    return {"w_cued": v + (u - v) * np.exp(-g * steps), "w_uncued": u + (v - u) * np.exp(-h * steps)}


def tables(model: TaskSwitching, fit: Fitted) -> dict[str, pd.DataFrame]:
    """A person counts from their first game to their last: no curve is extrapolated."""
    games = _grid([model.games(person) for people in fit.members.values() for person in people])
    numbers = games + model.options.first_game
    numbers = numbers.astype(int) if (numbers % 1 == 0).all() else numbers
    reached = {
        subgroup: np.any([_within(games, model.games(person)) for person in people], 0)
        for subgroup, people in fit.members.items()
    }
    shared = np.all(list(reached.values()), 0)
    for_runs = _thin(np.flatnonzero(shared) if shared.any() else np.arange(len(games)), _RUN_GAMES)
    # Where a group plays on far longer than the others, its typical last game is of interest too.
    lasts = [np.median([model.games(one).max() for one in people]) for people in fit.members.values()]
    if (longest := np.searchsorted(games, max(lasts), "right") - 1) > 0 and games[longest] > 2 * games[
        for_runs[-1]
    ]:
        for_runs = np.append(for_runs, longest)
    for_ahead = {subgroup: _thin(np.flatnonzero(some), _AHEAD_GAMES) for subgroup, some in reached.items()}

    def curves(person: Person, values: Values, some: Floats = games) -> dict[str, Floats]:
        played = _within(some, model.games(person))[:, None]
        return {
            name: np.where(played, own, np.nan) for name, own in over_practice(model, values, some).items()
        }

    def activations(person: Person, values: Values) -> dict[str, Floats]:
        return within_run(curves(person, values, games[for_runs]))

    def standings(person: Person, values: Values) -> dict[str, Floats]:
        found = curves(person, values, games[for_ahead[Subgroup.of(person)]])
        return {name: found[name] for name in _AHEAD}

    found = fit.averages("practice", curves, logs=("g", "h"), game=numbers)
    found |= fit.averages("activation", activations, game=numbers[for_runs], position=POSITIONS)
    ahead = fit.shares_ahead(standings, "game", {each: numbers[some] for each, some in for_ahead.items()})
    return found if ahead.empty else {**found, "ahead": ahead}


def _thin(values: np.ndarray, most: int) -> np.ndarray:
    """The first, the last, and others that lie closer early on, when practice changes most."""
    if len(values) <= most:
        return values
    spare = np.geomspace(1, len(values) - most + 1, most).round().astype(int) - 1
    return values[np.arange(most) + spare]


def _within(games: Floats, own: Floats) -> np.ndarray:
    return (own.min() <= games) & (games <= own.max())


def _grid(everyones: list[Floats]) -> Floats:
    games = _thin(np.unique(np.concatenate(everyones)), _MOST_GAMES)
    for own in everyones:
        if not _within(games, own).any():
            games = np.union1d(games, own[:1])
    return games
