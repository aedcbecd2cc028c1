"""Gathers the sections, draws their figures on all cores, and writes the page."""

from functools import partial
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from cartsfit.execution.ordered import in_order
from cartsfit.execution.workers import Channel
from cartsfit.files import atomic
from cartsfit.report import drawing, overview, posteriors
from cartsfit.report.checks import checks
from cartsfit.report.comparison import comparison
from cartsfit.report.font import quick_font
from cartsfit.report.methods import methods
from cartsfit.report.parts import MOST_ROWS, Numeric, Plot, Table, number
from cartsfit.report.practice import practice
from cartsfit.report.recovery import recovery
from cartsfit.report.results import Results
from cartsfit.report.traces import traces

SECTIONS = (
    overview.convergence,
    overview.exclusions,
    posteriors.group_posteriors,
    posteriors.people,
    traces,
    checks,
    practice,
    comparison,
    recovery,
    methods,
)


def write_report(results: Results, jobs: int | None) -> Path:
    """The page is written last, so Make can take it for the figures too."""
    page, folder = results.folder / "report.html", results.folder / "figures"
    sections = [section for section in (make(results) for make in SECTIONS) if section.parts]
    plots = [part for section in sections for part in section.parts if isinstance(part, Plot)]
    page.unlink(missing_ok=True)
    _remove_old_figures(folder, [plot.name for plot in plots])
    with quick_font() as families:
        drawn = in_order(partial(_save, folder, families), plots, jobs, lambda plot: f"drawing {plot.name}")
        pictures = {plot.name: picture for plot, picture in zip(plots, drawn, strict=True)}

    environment = Environment(
        loader=PackageLoader("cartsfit.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
    )
    environment.filters["number"] = number
    environment.tests |= {
        "plot": lambda part: isinstance(part, Plot),
        "table": lambda part: isinstance(part, Table),
        "numeric": lambda value: isinstance(value, int | float | Numeric),
    }
    html = environment.get_template("page.html").render(
        title=results.study.spec.path.stem,
        converged=results.manifest["converged"],
        headline=overview.headline(results),
        stale=results.stale,
        sections=sections,
        pictures=pictures,
        most_rows=MOST_ROWS,
    )
    with atomic(page) as temporary:
        temporary.write_text(html, encoding="utf-8")
    return page


def _save(folder: Path, families: list[str], plot: Plot, channel: Channel) -> drawing.Picture:
    return drawing.save(plot, folder, families)


def _remove_old_figures(folder: Path, names: list[str]) -> None:
    """No figure of an earlier fit may linger, and no file of the user's may go: so ours are listed."""
    listing = folder / ".figures"
    old = set(listing.read_text().split()) if listing.exists() else set()
    for path in folder.glob("*.p*"):
        if path.stem in old and path.suffix in (".pdf", ".png"):
            path.unlink()
    with atomic(listing) as temporary:
        temporary.write_text("\n".join(names))
