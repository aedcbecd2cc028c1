"""The figures' common look, their grid of panels, and their files."""

import base64
import io
import math
import re
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from PIL import Image

from cartsfit.models.presentation import Subgroup
from cartsfit.report.parts import Plot
from cartsfit.store.folder import Folder

WIDTH = 7.0  # inches: two columns of a journal
DPI = 300
BLUE, GREY = "#0072b2", "#8a8a8a"
MOST_PANELS = 24
_COLOURS = (BLUE, "#d55e00", "#009e73", "#cc79a7")  # safe for colour blindness
_STYLE = {
    "text.parse_math": False,  # a label with $ in it stays text
    "pdf.fonttype": 42,  # journals refuse the default Type 3 fonts
    "font.size": 7,
    "axes.titlesize": 7.5,
    "axes.titley": 1.0,
    "axes.titlepad": 4,
    "axes.linewidth": 0.6,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "lines.linewidth": 1.1,
    "lines.markersize": 3,
    "legend.frameon": False,
    **{f"{axis}tick.labelsize": 6.5 for axis in "xy"},
    **{f"{axis}tick.major.{name}": value for axis in "xy" for name, value in (("size", 2), ("pad", 2))},
    **{f"{axis}tick.major.width": 0.6 for axis in "xy"},
}
_LEFT, _RIGHT, _ABOVE, _BELOW, _LEGEND_LINE = 0.5, 0.08, 0.3, 0.4, 0.16  # inches around each panel
_NARROWEST, _TITLE_LINE, _LETTER = 3.3, 0.15, 0.058  # inches: a journal's column; a mean letter
_MOST_ACROSS = 6


class Ticks(MaxNLocator):
    """Round values, and only those in view: Matplotlib would build a tick past each end too."""

    def __init__(self, most: int = 4, **options: Any) -> None:
        super().__init__(most, steps=(1, 2, 5, 10), **options)

    def tick_values(self, vmin: float, vmax: float) -> Any:
        values, slack = np.asarray(super().tick_values(vmin, vmax)), 1e-10 * (vmax - vmin)
        return values[(vmin - slack <= values) & (values <= vmax + slack)]


def short(label: object, most: int = 26) -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in str(label))
    return text if len(text) <= most else f"{text[: most - 9]}…{text[-8:]}"


def wrapped(label: object, width: int = 24) -> str:
    """On at most two lines, and not inside brackets."""
    text = re.sub(r"\(.*?\)", lambda found: found[0].replace(" ", "\N{NO-BREAK SPACE}"), short(label, 200))
    first, *rest = textwrap.wrap(text, width, break_on_hyphens=False, break_long_words=False) or [""]
    return "\n".join(short(line, max(width + 8, 16)) for line in (first, " ".join(rest)) if line)


def colours_for(keys: Sequence[Any]) -> dict[Any, Any]:
    """Many groups tend to be ordered, as ages are, so they get a ramp."""
    ramp = mpl.colormaps["viridis"](np.linspace(0, 0.9, len(keys)))
    return dict(zip(keys, _COLOURS if len(keys) <= len(_COLOURS) else map(tuple, ramp), strict=False))


def subgroup_colours(subgroups: Sequence[Subgroup]) -> tuple[dict[Any, Any], dict[str, Any]]:
    """By subgroup, and by label for a legend."""
    colours = colours_for(subgroups)
    return colours, {subgroup.label: colour for subgroup, colour in colours.items() if len(colours) > 1}


def pages[Item](stem: str, names: Sequence[Item]) -> Iterator[tuple[str, Sequence[Item]]]:
    """Each figure's name and panels, where one figure would not hold them all."""
    for page, start in enumerate(range(0, len(names), MOST_PANELS), 1):
        yield stem if page == 1 else f"{stem}_{page}", names[start : start + MOST_PANELS]


def panels(
    count: int,
    columns: int,
    legend: Mapping[str, Any] | None = None,
    *,
    height: float = 1.5,
    widest: float = 3.0,
    left: float = _LEFT,
    right: float = _RIGHT,
    below: float = _BELOW,
    margin: float = 0.0,
) -> tuple[Figure, list[Axes]]:
    """A grid of panels under a legend. The margins are fixed: a layout engine doubles the time.

    A legend's entry is a colour, or the properties of a line. `margin` is to the left of the whole grid.
    """
    columns, legend = min(columns, count), legend or {}
    width = max(min((WIDTH - margin) / columns, widest), left + 0.7)
    whole = max(margin + columns * width + 0.04, _NARROWEST)
    labels = [short(label, 40) for label in legend]
    across = max(len(labels), 1)
    while across > 1 and _legend_width(labels, across) > whole:
        across -= 1
    lines = math.ceil(len(legend) / across)
    across, top = math.ceil(len(legend) / max(lines, 1)), _LEGEND_LINE * lines + 0.04
    size = whole, math.ceil(count / columns) * height + top
    figure, axes = Figure(figsize=size, dpi=DPI), []
    start = margin + (whole - margin - columns * width - 0.04) / 2
    for index in range(count):
        row, column = divmod(index, columns)
        corner = start + column * width + left, size[1] - top - (row + 1) * height + below
        extent = width - left - right, height - below - _ABOVE
        axes.append(figure.add_axes((*np.divide(corner, size), *np.divide(extent, size))))
        axes[-1].xaxis.set_major_locator(Ticks())
        axes[-1].yaxis.set_major_locator(Ticks())
    if legend:
        looks = [
            each if isinstance(each, dict) else {"color": each, "linewidth": 3} for each in legend.values()
        ]
        figure.legend(
            [Line2D([], [], solid_capstyle="butt", **look) for look in looks],
            labels,
            loc="upper center",
            bbox_to_anchor=(size[0] / 2, size[1]),
            bbox_transform=figure.dpi_scale_trans,  # in inches, so that it stays put when the title is added
            ncols=across,
            columnspacing=1.2,
            handletextpad=0.5,
            borderaxespad=0.1,
        )
    return figure, axes


def _legend_width(labels: Sequence[str], columns: int) -> float:
    lengths = np.array_split([len(label) for label in labels], columns)
    return sum(0.37 + _LETTER * max(own) for own in lengths)


def by_subgroup(
    rows: int, subgroups: Sequence[Subgroup], legend: Mapping[str, Any]
) -> tuple[Figure, list[list[Axes]]]:
    """Panels [row][subgroup], which share each row's vertical axis. A lone subgroup's stand side by side."""
    count = len(subgroups)
    if count == 1:
        figure, axes = panels(rows, 2 if rows == 4 else 3, legend, height=2.1, left=0.62, below=0.5)
        return figure, [[each] for each in axes]
    across = math.ceil(count / math.ceil(count / _MOST_ACROSS))
    taken = across * math.ceil(count / across)
    figure, axes = panels(
        rows * taken, across, legend, height=1.8, widest=2.8, left=0.04, below=0.5, margin=0.6
    )
    grid = [axes[start : start + count] for start in range(0, len(axes), taken)]
    for index, panel in enumerate(axes):
        if (place := index % taken) >= count:
            panel.remove()
            continue
        panel.set_title(wrapped(subgroups[place].label, 100 // across))
        if place:
            panel.sharey(axes[index - place])
            panel.tick_params(labelleft=place % across == 0)
    return figure, grid


def share_range(axes: Sequence[Axes]) -> None:
    low, high = np.transpose([each.get_ylim() for each in axes])
    for each in axes:
        each.set_ylim(low.min(), high.max())


def name_ticks(axes: Axes, labels: Sequence[object], title: str = "") -> None:
    """Name the places 0, 1, 2 … on the x axis. Crowded ones slant, and take the title's space."""
    room = int(axes.bbox.width / axes.figure.dpi / _LETTER)  # in letters
    texts = [wrapped(label, max(room // len(labels) - 1, 8)) for label in labels]
    longest = max(len(line) for text in texts for line in text.split("\n"))
    step = math.ceil(len(texts) / (room // (longest + 1) if longest < 4 else 16))
    crowded = longest * len(texts[::step]) > room
    texts = [short(label, 16) for label in labels] if crowded else texts
    slant: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axes.set_xticks(range(0, len(texts), step), texts[::step], **slant)
    axes.set(xlim=(-0.5, len(texts) - 0.5), xlabel="" if crowded and longest > 5 else short(title))


def diagonal(axes: Axes) -> None:
    """The line of equality, on equal ranges."""
    limits = (*axes.get_xlim(), *axes.get_ylim())
    span = min(limits), max(limits)
    axes.plot(span, span, color=GREY, linewidth=0.6, zorder=0)
    axes.set(xlim=span, ylim=span)


def dodges(count: int) -> Any:
    """Offsets that set so many marks side by side about one place."""
    return (np.arange(count) - (count - 1) / 2) * min(0.22, 0.75 / count)


def paired(axes: Axes, values: pd.DataFrame, colour: Any) -> None:
    """A thin line through each row's values, at the places that the columns name."""
    lines = [np.column_stack([values.columns, own])[~np.isnan(own)] for own in values.to_numpy(float)]
    axes.add_collection(LineCollection(lines, colors=[colour], linewidths=0.4, alpha=0.5, zorder=1))
    axes.autoscale_view()


def jitter(count: int) -> Any:
    """Offsets between −½ and ½ that spread evenly however many there are."""
    return (np.arange(count) * 0.618 + 0.5) % 1 - 0.5


def dots(axes: Axes, x: Any, y: Any, colour: Any) -> None:
    size, alpha = (3, 0.75) if len(x) < 60 else (1.8, 0.5)
    axes.plot(x, y, "o", color=colour, markersize=size, markeredgewidth=0, alpha=alpha)


@dataclass(frozen=True)
class Picture:
    """A figure as the page embeds it."""

    base64: str
    width: int  # CSS pixels
    height: int


def _pin_labels(figure: Figure, only_empty: bool) -> None:
    """Keep the axes' labels where they are, since finding their place lays out the ticks twice more."""
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if not (only_empty and axis.get_label_text()):
            to_figure = axis.label.get_transform() - figure.transFigure
            x, y = to_figure.transform(axis.label.get_position())
            axis.set_label_coords(x, y, figure.transFigure)


def _add_title(figure: Figure, caption: str) -> None:
    """The caption's first sentence, on a strip above all else."""
    width, height = figure.get_size_inches()
    title = short(re.split(r"[.:] |\.$", caption)[0], 150)
    lines = textwrap.wrap(title, int(width / 0.075))
    taller = height + _TITLE_LINE * len(lines) + 0.08
    for axes in figure.axes:
        axes.set_position(np.multiply(axes.get_position(True).bounds, [1, height / taller] * 2))
    figure.set_size_inches(width, taller)
    figure.suptitle("\n".join(lines), y=1 - 0.05 / taller, fontsize=8.5, weight="bold")


@contextmanager
def style() -> Iterator[None]:
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def save(plot: Plot, files: Folder) -> Picture:
    """Write the figure as PDF and PNG."""
    with style():
        figure = plot.draw()
        figure.set_dpi(DPI)
        if not figure.get_suptitle():
            _add_title(figure, plot.caption)
        canvas = FigureCanvasAgg(figure)
        _pin_labels(figure, only_empty=True)
        canvas.draw()
        _pin_labels(figure, only_empty=False)
        image = Image.fromarray(np.asarray(canvas.buffer_rgba())).convert("RGB")
        with files.writing(f"figures/{plot.name}.pdf") as path:
            figure.savefig(path, format="pdf", metadata={"CreationDate": None})
    with files.writing(f"figures/{plot.name}.png") as path:
        image.save(path, "png", dpi=(DPI, DPI), compress_level=2)
    small, embedded = image.reduce(2), io.BytesIO()
    small.save(embedded, "webp", quality=88, method=1)
    return Picture(
        base64.b64encode(embedded.getvalue()).decode(), *(round(0.9 * side) for side in small.size)
    )
