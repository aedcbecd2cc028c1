"""When two spellings mean the same column or the same value."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

_SEPARATORS = re.compile(r"[\s_-]+")
_WHOLE_AS_FLOAT = re.compile(r"([+-]?\d+)[.,]0+")
_DECIMAL = re.compile(r"[+-]?\d+[.,]\d+")


def name_key(name: str) -> str:
    """`Age Band`, `age-band` and ` age_band` are one column name."""
    return _SEPARATORS.sub("_", value_key(name.strip().strip('"')))


def value_key(text: str) -> str:
    """`Old` and `old` are one value, and so are `4.0` and `4`. `007` and `7` are two."""
    return _without_zero_fraction(case_key(text))


def case_key(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def tidy_labels(labels: Iterable[str]) -> list[str]:
    """Undo what saving does to labels: decomposed accents, and whole numbers turned into floats."""
    tidy = [unicodedata.normalize("NFC", label).replace("\xa0", " ") for label in labels]
    whole = [_without_zero_fraction(label) for label in tidy]
    # Beside 1.1, a label 1.0 was written that way on purpose.
    return tidy if any(_DECIMAL.fullmatch(label) for label in whole) else whole


def _without_zero_fraction(text: str) -> str:
    match = _WHOLE_AS_FLOAT.fullmatch(text)
    return match[1] if match else text


class Lookup:
    """A mapping that prefers the exact spelling, and else takes another where that is unambiguous."""

    def __init__(self, entries: Mapping[str, int]) -> None:
        self._exact = entries
        self._loose: dict[str, int] = {}
        for text, found in entries.items():
            key = value_key(text)
            self._loose[key] = found if self._loose.get(key, found) == found else -1

    @classmethod
    def of(cls, texts: Iterable[str]) -> Lookup:
        return cls({text: index for index, text in enumerate(texts)})

    def find(self, text: str) -> int:
        """The entry for `text`, or -1."""
        return self._exact[text] if text in self._exact else self._loose.get(value_key(text), -1)
