"""`data.exclude`: leaving out whole people, groups, blocks or games."""

from typing import TYPE_CHECKING

import numpy as np

from cartsfit.errors import InputError
from cartsfit.spec.validation import suggest
from cartsfit.trials.records import Mask
from cartsfit.trials.spelling import value_key

if TYPE_CHECKING:
    from cartsfit.trials.source import Source


def excluded_rows(source: "Source") -> Mask:
    excluded = np.zeros(len(source), bool)
    for name, listed in source.data.exclude.items():
        cells = source.cells(name).distinct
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
        excluded |= chosen[cells.index]
    return excluded
