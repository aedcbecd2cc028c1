"""The comparison of this fit with others, where `cartsfit compare` made one."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from cartsfit.files import read_json
from cartsfit.report import figures
from cartsfit.report.checks import breakdown_plots
from cartsfit.report.parts import Plot, Section, Table, written
from cartsfit.report.results import Results
from cartsfit.store.folder import Folder
from cartsfit.store.names import MANIFEST

_COLUMNS = {
    "elpd_loo": "ELPD (LOO)",
    "elpd_diff": "Difference",
    "se_diff": "Its SE",
    "p_loo": "p (LOO)",
    "waic": "WAIC",
    "dic": "DIC",
    "bpic": "BPIC",
}
_MOST_ALTERNATIVES = 4


def comparison(results: Results) -> Section:
    if not results.is_current("comparison"):
        return Section("Model comparison")
    fits, people = (results.table("comparison", level=level) for level in ("overall", "participant"))
    folders = [Folder(results.folder / path) for path in fits["results"]]
    if any(map(_fitted_again, folders, fits["digest"])):
        results.stale.append("comparison.parquet")
        return Section("Model comparison")
    overall = fits.sort_values("elpd_loo", ascending=False)
    cells = {
        "Model": overall["model"],
        **{title: written("{:,.1f}".format, overall[name]) for name, title in _COLUMNS.items()},
        "High k": overall["pareto_k_high"],
        "Converged": overall["converged"],
    }
    over_people = "se_diff_trials" in fits and people["participant"].nunique() > 1
    parts: list[str | Plot | Table] = [
        "A higher ELPD is better, and a lower WAIC, DIC or BPIC. A difference within about two standard"
        " errors tells the models apart only weakly. The standard error is taken over"
        f" {'people' if over_people else 'trials'}. Trials with a high Pareto k make the ELPD less reliable.",
        Table("Criteria", pd.DataFrame(cells), "comparison.parquet"),
    ]
    if len(overall) > 1:
        caption = (
            f"Each model's ELPD less that of the best, {overall['model'].iloc[0]}: over everyone, with two"
            " standard errors either way (left), and for each person (right)."
        )
        parts.append(Plot("comparison", caption, partial(_draw, overall[1:], people)))
    others = [
        (fit, folder) for fit, folder in zip(fits.itertuples(), folders, strict=True) if fit.results != "."
    ]
    for number, (fit, folder) in enumerate(others[:_MOST_ALTERNATIVES], 1):
        if folder.digest_in(name := "predictions.parquet") == fit.digest:
            checks = folder.read_table(name, level="group")
            parts += breakdown_plots(results, checks, name, f"alternative{number}_checks", f"{fit.model}: ")
    return Section("Model comparison", parts)


def _fitted_again(folder: Folder, digest: str) -> bool:
    """A folder that has been moved away leaves the comparison true."""
    manifest = read_json(folder.root / MANIFEST)
    return isinstance(manifest, dict) and manifest.get("digest") != digest


def _draw(overall: pd.DataFrame, people: pd.DataFrame) -> Figure:
    figure, (total, each) = figures.panels(2, 2, height=2.2, left=0.65, below=0.5)
    total.errorbar(
        range(len(overall)), overall["elpd_diff"], 2 * overall["se_diff"], fmt="o", color=figures.BLUE
    )
    for place, model in enumerate(overall["model"]):
        values = people["elpd_diff"][people["model"] == model]
        figures.dots(each, place + 0.4 * figures.jitter(len(values)), values, figures.BLUE)
    for panel, title in ((total, "everyone"), (each, "each person")):
        panel.axhline(0, color=figures.GREY, linewidth=0.6)
        panel.set(title=title, ylabel="difference in ELPD")
        figures.name_ticks(panel, list(overall["model"]), 36)
    return figure
