"""The comparison of this fit with others, where `cartsfit compare` made one."""

from functools import partial

from matplotlib.figure import Figure

from cartsfit.report import drawing
from cartsfit.report.checks import cell_plots
from cartsfit.report.parts import Numeric, Plot, Section, Table
from cartsfit.report.results import Results, Row, made_from, numbers, split, stored_manifest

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
    rows = split(results.table("comparison"), "level")
    manifests = [stored_manifest(results.folder / row["results"]) for row in rows["overall"]]
    if any(
        own and own["digest"] != row["digest"] for own, row in zip(manifests, rows["overall"], strict=True)
    ):
        results.stale.append("comparison.parquet")  # another of its models has been fitted again
        return Section("Model comparison")
    overall = sorted(rows["overall"], key=lambda row: -row["elpd_loo"])
    lines = [
        [
            row["model"],
            *(Numeric(f"{row[name]:,.1f}") for name in _COLUMNS),
            row["pareto_k_high"],
            row["converged"],
        ]
        for row in overall
    ]
    caption = (
        f"Each model's ELPD less that of the best, {overall[0]['model']}: over everyone, with two standard"
        " errors either way (left), and for each person (right)."
    )
    parts: list[str | Plot | Table] = [
        "A higher ELPD is better, and a lower WAIC, DIC or BPIC. A difference within about two standard"
        " errors"
        " tells the models apart only weakly. Trials with a high Pareto k make the ELPD less reliable.",
        Table("Criteria", ["Model", *_COLUMNS.values(), "High k", "Converged"], lines, "comparison.parquet"),
    ]
    if len(overall) > 1:
        parts.append(Plot("comparison", caption, partial(_draw, overall[1:], rows["participant"])))
    others = [row for row in rows["overall"] if row["results"] != "."]
    for number, row in enumerate(others[:_MOST_ALTERNATIVES], 1):
        folder = results.folder / row["results"]
        if made_from(path := folder / "predictions.parquet", stored_manifest(folder).get("digest")):
            parts += cell_plots(results, path, f"alternative{number}_checks", row["model"])
    return Section("Model comparison", parts)


def _draw(overall: list[Row], people: list[Row]) -> Figure:
    figure, (total, each) = drawing.panels(2, 2, height=2.2, left=0.65, below=0.5)
    differences, errors = numbers(overall, "elpd_diff", "se_diff")
    (colour,) = drawing.colours_for([0]).values()
    total.errorbar(range(len(overall)), differences, 2 * errors, fmt="o", color=colour)
    own = split(people, "model")
    for place, row in enumerate(overall):
        (values,) = numbers(own[row["model"]], "elpd_diff")
        drawing.dots(each, place + 0.4 * drawing.jitter(len(values)), values, colour)
    for panel, title in ((total, "everyone"), (each, "each person")):
        panel.axhline(0, color=drawing.GREY, linewidth=0.6)
        panel.set(title=title, ylabel="difference in ELPD")
        drawing.name_ticks(panel, [row["model"] for row in overall], 36)
    return figure
