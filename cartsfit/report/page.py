"""Gathers the sections, draws their figures on all cores, and writes the page."""

from functools import partial
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from cartsfit.analyses.derived import check_names
from cartsfit.analyses.misfit import Misfit, misfit
from cartsfit.execution.ordered import in_order
from cartsfit.execution.workers import Channel
from cartsfit.report import figures, overview, posteriors
from cartsfit.report.checks import checks, prior_checks
from cartsfit.report.comparison import comparison
from cartsfit.report.derived import derived
from cartsfit.report.effects import effects
from cartsfit.report.methods import methods
from cartsfit.report.parts import Numeric, Plot, Table, number
from cartsfit.report.recovery import recovery
from cartsfit.report.results import Results
from cartsfit.report.sensitivity import sensitivity
from cartsfit.report.traces import traces
from cartsfit.store.folder import Folder

SECTIONS = (
    overview.convergence,
    effects,
    overview.exclusions,
    posteriors.group_posteriors,
    posteriors.people,
    traces,
    checks,
    prior_checks,
    sensitivity,
    derived,
    comparison,
    recovery,
    methods,
)


def write_report(results: Results, jobs: int | None) -> Path:
    """The page is written last, so Make can take it for the figures too."""
    page, files = "report.html", results.store.files
    sections = [section for section in (make(results) for make in SECTIONS) if section.parts]
    plots = [part for section in sections for part in section.parts if isinstance(part, Plot)]
    check_names(results.study.spec.model, "figure", [plot.name for plot in plots], ())
    files.require_free(page, *(f"figures/{plot.name}.{kind}" for plot in plots for kind in ("pdf", "png")))
    files.remove(files.find(page, "figures/*"))  # no figure of an earlier fit may linger
    drawn = in_order(partial(_save, files), plots, jobs, lambda plot: f"drawing {plot.name}")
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
        misfit=_misfit(results),
        stale=results.stale,
        sections=sections,
        pictures=pictures,
    )
    with files.writing(page) as temporary:
        temporary.write_text(html, encoding="utf-8")
    return results.folder / page


def _misfit(results: Results) -> Misfit:
    """By the model's own bins where those were predicted, so that other tables add no chances of an alarm."""
    for groups in results.predictions.values():
        return misfit(results.study.model, groups)
    return Misfit(False, "Whether the model fits the data has not been checked: run `cartsfit predict`.")


def _save(files: Folder, plot: Plot, channel: Channel) -> figures.Picture:
    return figures.save(plot, files)
