"""The levels of the tasks' design columns, in words and in the order to draw them."""

from collections.abc import Mapping
from typing import Any

CAR_LEVELS: Mapping[str, Mapping[Any, str]] = {
    "pair_type": {name: name for name in ("new", "intact1", "intact2", "recombined")},
    "strength": {name: name for name in ("weak", "medium", "strong")},
}
SWITCHING_LEVELS: Mapping[str, Mapping[Any, str]] = {"congruent": {0: "incongruent", 1: "congruent"}}
