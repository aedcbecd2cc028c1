"""`data.exclude`: leaving out whole people, groups, blocks or games."""

from collections.abc import Sequence

import numpy as np

from cartsfit.errors import InputError
from cartsfit.spec.validation import suggest
from cartsfit.trials.cells import Cells
from cartsfit.trials.records import Mask
from cartsfit.trials.spelling import value_key


def listed_rows(name: str, cells: Cells, listed: Sequence[str]) -> Mask:
    """The rows at which column `name` holds one of the `listed` values."""
    texts = np.array([text or "" for text in cells.texts], object)
    keys = np.array([value_key(text) for text in texts], object)
    chosen = np.zeros(len(texts), bool)
    for value in listed:
        exact, alike = texts == value, keys == value_key(value)
        # A mistyped label would leave the person in without a word.
        if not alike.any():
            padded = [text for text in texts if text.lstrip("0") == value.lstrip("0")]
            hint = f" (did you mean {padded[0]!r}?)" if padded else suggest(value, texts)
            raise InputError(f"data.exclude.{name}: the data have no {value!r}{hint}")
        chosen |= exact if name == "participant" and exact.any() else alike
    return chosen[cells.index]
