"""The temporal context model's figures: how context drifts, and how it makes a pair familiar."""

from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cartsfit.models.presentation import Report
    from cartsfit.spec.priors import Floats

MOST_TRIALS = 48


def contexts(pairs: np.ndarray, rho: float) -> Floats:
    """[trial, unit] after each trial. `pairs` is [trial, 2] of units, and unit 0 is the pre-experimental."""
    context, found = np.eye(pairs.max() + 1)[0], []
    for pair in pairs:
        shown = np.bincount(pair, minlength=len(context))
        rate = rho * np.exp(-shown @ context)
        context = (1 - rate) * context + rate * shown / np.linalg.norm(shown)
        found.append(context := context / np.linalg.norm(context))
    return np.array(found)


def context(report: Report, pairs: np.ndarray, rho: float) -> tuple[str, str, Figure]:
    mark = {"marker": "o", "linestyle": "", "color": "#d55e00", "markersize": 2.5}
    figure, (panel,) = report.panels(1, legend={"item shown": mark}, height=3.2, widest=5.5, right=0.7)
    found = contexts(pairs, rho)
    edges = np.arange(len(pairs) + 1) + 0.5, np.arange(found.shape[1] + 1) - 0.5
    mesh = panel.pcolormesh(*edges, found.T, cmap="Greys", vmin=0, vmax=1)
    panel.plot(np.arange(1, len(pairs) + 1).repeat(2), pairs.ravel(), **mark)  # type: ignore[arg-type]
    panel.set(xlabel="trial", ylabel="context unit")
    figure.colorbar(mesh, panel.inset_axes((1.02, 0, 0.025, 1)), label="activation")
    caption = (
        "Context, trial by trial. Each unit's activation after each trial of the first person's first block,"
        f" at the median person's ρ of {rho:.2g}. Unit 0 is the pre-experimental context, and the others are"
        " the items as they first appear."
    )
    return "context", caption, figure


def familiarity(report: Report, ceiling: float, scale: float) -> tuple[str, str, Figure]:
    figure, axes = report.panels(2, legend=False)
    readout = np.linspace(0, min(6 * scale, 2**0.5), 200)
    for panel, symbol in zip(axes, "λτ", strict=True):
        for factor, colour in report.colours([0.5, 1, 2]).items():
            own = {"λ": ceiling, "τ": scale}
            own[symbol] *= factor
            label = f"{symbol} = {own[symbol]:.2g}"
            panel.plot(readout, own["λ"] * (1 - np.exp(-readout / own["τ"])), color=colour, label=label)
        held = f"τ = {scale:.2g}" if symbol == "λ" else f"λ = {ceiling:.2g}"
        panel.set(xlabel=f"readout of context, with {held}", ylabel="familiarity")
        look = {"fontsize": 6, "handlelength": 1, "columnspacing": 0.8, "handletextpad": 0.4}
        panel.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, **look)
    caption = "Familiarity against readout. λ and τ are half, once and twice the median person's."
    return "familiarity", caption, figure
