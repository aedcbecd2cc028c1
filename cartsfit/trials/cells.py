"""A column as it was read: its distinct values, and which of them each row holds.

Cleaning and checking then cost a step for each value, not for each row.
"""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from cartsfit.trials.records import Mask, Rows
from cartsfit.trials.spelling import Lookup

# In these cases only: Nan is a name, and na a syllable.
EMPTY = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "#N/A", "<NA>")
EMPTY_VALUE = "empty"  # what data.values calls an empty cell


@dataclass(frozen=True, eq=False)
class Cells:
    values: pa.Array  # text or float64; null is empty; a value may repeat
    index: NDArray[Any]

    @classmethod
    def from_chunks(cls, chunks: Sequence[pa.Array]) -> Self:
        if chunks and all(chunk.type == pa.float64() for chunk in chunks):
            floats = pa.concat_arrays(chunks)
            return cls(floats, np.arange(len(floats), dtype=np.int32))
        encoded = [_encoded(chunk) for chunk in chunks]
        nulls = pa.nulls(any(chunk.indices.null_count for chunk in encoded), pa.large_string())
        texts = [nulls, *(_as_text(chunk.dictionary) for chunk in encoded)]
        offsets = np.cumsum([len(text) for text in texts])
        index = np.empty(sum(map(len, chunks)), _index_type(offsets[-1]))
        start = 0
        for chunk, offset in zip(encoded, offsets[:-1], strict=True):
            codes = chunk.indices.cast(pa.int32())
            codes = codes.fill_null(-int(offset)) if codes.null_count else codes
            index[start : start + len(chunk)] = codes.to_numpy() + int(offset)
            start += len(chunk)
        return cls(pa.concat_arrays(texts), index)

    @property
    def is_text(self) -> bool:
        return bool(self.values.type != pa.float64())

    def cleaned(self, mapping: Mapping[str, Sequence[str]], empty: Sequence[str]) -> "Cells":
        """Without stray spaces, in our values by `mapping`, and with null for what spells `empty`."""
        if not self.is_text and not mapping:
            return self
        texts = _trimmed(_as_text(self.values))
        if not mapping:
            return Cells(pc.if_else(pc.is_in(texts, pa.array(empty, texts.type)), None, texts), self.index)
        ours = [None if name.lower() in ("", EMPTY_VALUE) else name for name in mapping]
        theirs = Lookup(
            {text.strip(): code for code, listed in enumerate(mapping.values()) for text in listed}
        )
        distinct = Cells(texts, self.index).distinct

        def translate(text: str) -> str | None:
            code = theirs.find(text)
            return ours[code] if code >= 0 else None if text in empty else text

        return Cells(pa.array([translate(text or "") for text in distinct.texts], texts.type), distinct.index)

    @cached_property
    def distinct(self) -> "Cells":
        """The same cells as text, with each value once."""
        encoded = self.values.dictionary_encode(null_encoding="encode")
        codes = encoded.indices.to_numpy().astype(_index_type(len(encoded.dictionary)))
        return Cells(_as_text(encoded.dictionary), codes[self.index])

    @cached_property
    def texts(self) -> list[str | None]:
        return self.values.to_pylist()

    def at(self, rows: Rows | Mask) -> "Cells":
        return Cells(self.values, self.index[rows])

    def used(self) -> Mask:
        """Which values some row holds."""
        used = np.zeros(len(self.values), bool)
        used[self.index] = True
        return used

    def empty(self) -> Mask:
        return self.rows_with(self.values.is_null(nan_is_null=True).to_numpy(zero_copy_only=False))

    def rows_with(self, chosen: Mask) -> Mask:
        """Which rows hold one of the `chosen` values."""
        return chosen[self.index] if chosen.any() else np.zeros(len(self.index), bool)

    def first(self, chosen: Mask, rows: Rows) -> tuple[int, str] | None:
        """The earliest position, and its text, of a `chosen` value in cells that were taken at `rows`."""
        hits = np.flatnonzero(self.rows_with(chosen))
        if not len(hits):
            return None
        hit = hits[np.argmin(rows[hits])]
        return int(rows[hit]), self.text_at(hit)

    def text_at(self, row: int) -> str:
        return self.values[int(self.index[row])].cast(pa.large_string()).as_py() or ""

    def holds(self, text: str) -> Mask:
        return self.distinct.rows_with(np.array([each == text for each in self.distinct.texts], bool))


def how_to_map(name: str, text: str, *meanings: str) -> str:
    """Advice on a cell that cannot be read."""
    examples = " or ".join(f"{{{meaning}: [{text!r}]}}" for meaning in (*meanings, EMPTY_VALUE))
    return f"Say what it means in data.values.{name}, as in {examples}"


def _index_type(size: int) -> np.dtype[Any]:
    return np.min_scalar_type(-size - 1)


def _encoded(chunk: pa.Array) -> pa.DictionaryArray:
    if pa.types.is_dictionary(chunk.type):
        return chunk
    if pa.types.is_duration(chunk.type):
        chunk = pc.divide(chunk.cast(pa.duration("ns")).cast(pa.int64()), 1e9)
    elif not pa.types.is_integer(chunk.type) and not pa.types.is_float32(chunk.type):
        chunk = chunk.cast(pa.large_string())
    return chunk.dictionary_encode()


def _as_text(values: pa.Array) -> pa.Array:
    """By way of text, a float32 0.35 becomes the 0.35 that was meant."""
    if pa.types.is_floating(values.type):
        values = pc.if_else(pc.is_nan(values), None, values)
        with suppress(pa.ArrowInvalid):
            values = values.cast(pa.int64())  # or a long identifier would be spelled 2.024e+10
    return values.cast(pa.large_string())


def _trimmed(texts: pa.Array) -> pa.Array:
    # After `, ` a CSV parser takes quotes for part of the text.
    if pc.any(pc.starts_with(texts, ' "')).as_py():
        texts = pc.replace_substring_regex(texts, r'^ +"(.*)" *$', r"\1")
    return pc.utf8_trim(pc.utf8_trim_whitespace(texts), "\u200b\ufeff")
