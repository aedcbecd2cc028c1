"""One label for the spellings that a column has of it."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import compress

import numpy as np

from cartsfit.errors import InputError
from cartsfit.spec.schema import DataSpec
from cartsfit.trials.cells import Cells
from cartsfit.trials.spelling import case_key, tidy_labels


def spellings(data: DataSpec, columns: Mapping[str, Cells], *, choices: bool) -> dict[str, str]:
    """The label for each text in these columns. Of spellings that differ in case, the commonest wins.

    Among `choices`, such as responses, case never tells two labels apart.
    """
    texts = {text for cells in columns.values() for text in compress(cells.texts, cells.used()) if text}
    tidy = dict(zip(texts, tidy_labels(texts), strict=True))
    declared = {ours for name in columns for ours in data.values.get(name, ())}
    alike = defaultdict(set)
    for label in tidy.values():
        alike[case_key(label)].add(label)
    chosen = {}
    if rivals := sorted(sorted(labels) for labels in alike.values() if len(labels) > 1 and labels - declared):
        uses: Counter[str | None] = Counter()
        for cells in columns.values():
            for text, count in zip(cells.texts, np.bincount(cells.index).tolist(), strict=False):
                uses[tidy.get(text or "")] += count
        for variants in rivals:
            if not choices:
                _refuse_if_ambiguous(data, list(columns), variants)
            best = max(variants, key=lambda label: (label in declared, uses[label], label))
            chosen.update(dict.fromkeys(variants, best))
    return {text: chosen.get(label, label) for text, label in tidy.items()}


def _refuse_if_ambiguous(data: DataSpec, names: list[str], variants: list[str]) -> None:
    """`Young` is `young`, but `Aa` may not be `AA`, nor `S01` be `s01`."""
    is_word = sum(map(str.isalpha, variants[0])) >= 3
    if is_word and names != ["participant"]:
        return
    one, other = variants[:2]
    raise InputError(
        f"{data.path}: column {names[0]!r} has both {one!r} and {other!r}. Say in"
        f" data.values.{names[0]} whether they are the same, {{{one}: [{one}, {other}]}},"
        f" or not, {{{one}: [{one}], {other}: [{other}]}}"
    )
