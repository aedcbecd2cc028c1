"""A font cut down to the usual letters. Embedding from the whole one took a fifth of each figure's time."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fontTools import subset
from matplotlib import font_manager

_WHOLE = "DejaVu Sans"
_LETTERS = "".join(map(chr, range(32, 127))) + "η̂σ×−…"


@contextmanager
def quick_font() -> Iterator[list[str]]:
    """Gives the families to draw in. Other letters come from the whole font, and look the same."""
    options = subset.Options(layout_features=["kern", "mark"], name_IDs=["*"], notdef_outline=True)
    options.drop_tables += ["FFTM", "MATH"]
    with TemporaryDirectory() as folder:
        # Matplotlib remembers where it found a family, so each needs a new name.
        entry = font_manager.FontEntry(str(Path(folder, "font.ttf")), name=Path(folder).name, size="scalable")
        with subset.load_font(str(font_manager.findfont(_WHOLE)), options) as font:
            subsetter = subset.Subsetter(options)
            subsetter.populate(text=_LETTERS)
            subsetter.subset(font)
            font.save(entry.fname)
        font_manager.fontManager.ttflist.append(entry)
        try:
            yield [entry.name, _WHOLE]
        finally:
            font_manager.fontManager.ttflist.remove(entry)
