"""A column as it was read: its distinct values, and which of them each row holds.

Cleaning and checking then cost a step for each value, not for each row.
"""

import re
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
EMPTY = ("", "NA", "N/A", "n/a", "NaN", "nan", "NULL", "null", "#N/A", "<NA>")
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

    def cleaned(
        self, mapping: Mapping[str, Sequence[str]], empty: Sequence[str], lists: bool = False
    ) -> Cells:
        """Without stray spaces, in our values by `mapping`, and with null for what spells `empty`.

        With `lists`, a list of one item, such as ['left'], is that item.
        """
        if not self.is_text and not mapping:
            return self
        texts = _trimmed(_as_text(self.values))
        if not mapping:
            texts = _only_items(texts) if lists else texts
            return Cells(pc.if_else(pc.is_in(texts, pa.array(empty, texts.type)), None, texts), self.index)
        ours = [None if name.lower() in ("", EMPTY_VALUE) else name for name in mapping]
        theirs = Lookup(
            {text.strip(): code for code, listed in enumerate(mapping.values()) for text in listed}
        )
        distinct = Cells(texts, self.index).distinct

        items = _only_items(distinct.values).to_pylist() if lists else distinct.texts

        def translate(text: str, item: str) -> str | None:
            code = theirs.find(text) if theirs.find(text) >= 0 else theirs.find(item)
            return ours[code] if code >= 0 else None if item in empty else item

        translated = [
            translate(text or "", item or "") for text, item in zip(distinct.texts, items, strict=True)
        ]
        return Cells(pa.array(translated, texts.type), distinct.index)

    @cached_property
    def distinct(self) -> Cells:
        """The same cells as text, with each value once."""
        encoded = self.values.dictionary_encode(null_encoding="encode")
        codes = encoded.indices.to_numpy().astype(_index_type(len(encoded.dictionary)))
        return Cells(_as_text(encoded.dictionary), codes[self.index])

    @cached_property
    def texts(self) -> list[str | None]:
        return self.values.to_pylist()

    def at(self, rows: Rows | Mask) -> Cells:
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


def how_to_map(name: str, text: str, *meanings: str, nullable: bool = True) -> str:
    """Advice on a cell that cannot be read. Where a value is needed, `empty` would lead to another error."""
    if re.fullmatch(r"\[.+,.+\]", text):
        return "A trial has one value, not a list: save the one that counts, such as the first key's"
    meanings = (*meanings, EMPTY_VALUE) if nullable else meanings
    if not meanings:
        return "Correct it, or drop the row with data.keep_rows if it is no trial"
    examples = " or ".join(f"{{{meaning}: [{text!r}]}}" for meaning in meanings)
    return f"Say what it means in data.values.{name}, as in {examples}"


def _only_items(texts: pa.Array) -> pa.Array:
    if not pc.any(pc.starts_with(texts, "[")).as_py():
        return texts
    return pc.replace_substring_regex(texts, r"""^\[ *(?:u?['"]([^'"]*)['"]|([^,'"]*?)) *\]$""", r"\1\2")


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
