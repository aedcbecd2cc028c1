"""The figures' common look, their grid of panels, and their files."""

import base64
import io
import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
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


def colours_for(keys: Sequence[Any]) -> dict[Any, Any]:
    """Many groups tend to be ordered, as ages are, so they get a ramp."""
    ramp = mpl.colormaps["viridis"](np.linspace(0, 0.9, len(keys)))
    return dict(zip(keys, _COLOURS if len(keys) <= len(_COLOURS) else map(tuple, ramp), strict=False))


def subgroup_colours(subgroups: Sequence[Subgroup]) -> tuple[dict[Any, Any], dict[str, Any]]:
    """By subgroup, and by label for a legend."""
    colours = colours_for(subgroups)
    return colours, {subgroup.label: colour for subgroup, colour in colours.items()}


def pages(stem: str, names: Sequence[str]) -> Iterator[tuple[str, Sequence[str]]]:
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
    below: float = _BELOW,
) -> tuple[Figure, list[Axes]]:
    """A grid of panels under a legend of colours. The margins are fixed: a layout engine doubles the time."""
    columns, legend = min(columns, count), legend if legend and len(legend) > 1 else {}
    width = max(min(WIDTH / columns, widest), left + 0.7)
    longest = max((len(short(label, 40)) for label in legend), default=0)
    across = max(1, int(columns * width / (0.45 + 0.062 * longest)))
    top = _LEGEND_LINE * math.ceil(len(legend) / across) + 0.04
    size = columns * width + 0.04, math.ceil(count / columns) * height + top
    figure, axes = Figure(figsize=size, dpi=DPI), []
    for index in range(count):
        row, column = divmod(index, columns)
        corner = column * width + left, size[1] - top - (row + 1) * height + below
        extent = width - left - _RIGHT, height - below - _ABOVE
        axes.append(figure.add_axes((*np.divide(corner, size), *np.divide(extent, size))))
        axes[-1].xaxis.set_major_locator(Ticks())
        axes[-1].yaxis.set_major_locator(Ticks())
    if legend:
        handles = [Line2D([], [], color=colour, linewidth=3) for colour in legend.values()]
        labels = [short(label, 40) for label in legend]
        figure.legend(handles, labels, loc="upper center", ncols=across, handlelength=1.2, borderaxespad=0.1)
    return figure, axes


def share_range(axes: Sequence[Axes]) -> None:
    low, high = np.transpose([each.get_ylim() for each in axes])
    for each in axes:
        each.set_ylim(low.min(), high.max())


def name_ticks(axes: Axes, labels: Sequence[object], room: int, title: str = "") -> None:
    """Name the places 0, 1, 2 … on the x axis. Past `room` letters they slant, and take the title's space."""
    texts = [short(label, 14) for label in labels]
    step = math.ceil(len(texts) / 12)
    longest = max(map(len, texts))
    crowded = longest * len(texts[::step]) > room
    slant: dict[str, Any] = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axes.set_xticks(range(0, len(texts), step), texts[::step], **slant)
    axes.set(xlim=(-0.5, len(texts) - 0.5), xlabel="" if crowded and longest > 5 else short(title))


def diagonal(axes: Axes) -> None:
    """The line of equality, on equal ranges."""
    limits = (*axes.get_xlim(), *axes.get_ylim())
    span = min(limits), max(limits)
    axes.plot(span, span, color=GREY, linewidth=0.6, zorder=0)
    axes.set(xlim=span, ylim=span)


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
