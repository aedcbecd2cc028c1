"""What the formulas ask: effects, and correlations over people."""

import pandas as pd

from cartsfit.analyses.group_rows import effect_rows
from cartsfit.analyses.groups import subgroup_labels
from cartsfit.analyses.wording import effect_columns, effect_scale, estimate_texts, remarks
from cartsfit.design.description import design_notes
from cartsfit.report.effect_figures import correlation_plots, effect_plots, trend_plots
from cartsfit.report.parts import Numeric, Plot, Section, Table, written
from cartsfit.report.results import Results


def effects(results: Results) -> Section:
    rows = results.groups
    parts: list[str | Plot | Table] = []
    if len(results.study.people) == len(results.people):
        return Section("Effects", design_notes(results.study.design))
    if len(own := effect_rows(results.store, rows)):
        names = {
            "Parameter": own["of"].map(results.study.model.words),
            "Term": own["term"].map(results.names.term),
        }
        source = "effects.parquet" if "role" in own else "summary.parquet"
        parts += [
            "Each effect is averaged over the sample's other predictors. Brackets hold 95% HPD intervals."
            + _explanations(own),
            _table("Effects", results, own, names, effect_scale(results.study), source),
            *effect_plots(results, own),
            *trend_plots(results),
        ]
    parts += design_notes(results.study.design)
    if len(own := rows[rows["kind"] == "correlation"]):
        names = {"Of": own["parameter"].map(results.names.correlation)}
        parts.append(
            _table("Correlations over people", results, own, names, "Median", "correlations.parquet")
        )
        parts += correlation_plots(results)
    return Section("Effects", parts)


def _explanations(rows: pd.DataFrame) -> str:
    meanings = {
        "natural scale": " On the natural scale it is the change in a typical person's parameter, from the"
        " reference level or over two SDs of a number; an interaction has none.",
        "Bayes factor": " A Bayes factor over 1 favours the effect, and depends on the width of its prior.",
        "% in ROPE": " The ROPE is the range that the spec calls negligible.",
    }
    return "".join(meanings[heading] for heading in effect_columns(rows))


def _table(
    caption: str, results: Results, rows: pd.DataFrame, names: dict[str, pd.Series], title: str, source: str
) -> Table:
    group = {"Group": subgroup_labels(rows)} if len(results.people) > 1 else {}
    numbers = {title: estimate_texts(rows), **effect_columns(rows)}
    cells = {
        heading[0].upper() + heading[1:]: pd.Series(list(map(Numeric, texts)), rows.index, object)
        for heading, texts in numbers.items()
    }
    above = written("{:.1f}".format, rows["pct_above_zero"])
    return Table(
        caption, pd.DataFrame({**names, **group, **cells, "% above 0": above, "Note": remarks(rows)}), source
    )
