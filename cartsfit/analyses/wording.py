"""Estimates and their warnings as text, the same in the terminal and in the report."""

import math
from collections.abc import Iterable

import pandas as pd

from cartsfit.fitting.study import Study


def three_digits(value: float) -> str:
    return f"{value:,.0f}" if 99.95 <= abs(value) < 1e12 else f"{value:#.3g}"


def estimate_text(median: float, low: float, high: float, *, interval: bool = True) -> str:
    """With enough decimals for two digits of the interval's width."""
    if math.isnan(median):
        return ""
    if not 0 < high - low < math.inf:
        return f"{median:.3g}"
    decimals = max(0, 1 - math.floor(math.log10(high - low)))
    texts = [
        f"{value:z.{decimals}f}" if decimals <= 8 and abs(value) < 1e9 else f"{value:.3g}"
        for value in (median, low, high)
    ]
    return "{} [{}, {}]".format(*texts) if interval else texts[0]


def estimate_texts(rows: pd.DataFrame, prefix: str = "", *, interval: bool = True) -> list[str]:
    numbers = rows[[prefix + name for name in ("median", "hpd_low", "hpd_high")]].to_numpy(float)
    return [estimate_text(*own, interval=interval) for own in numbers]


def remarks(rows: pd.DataFrame) -> list[str]:
    """For each row, from whichever of the flags it has."""
    found = []
    for row in rows.to_dict("records"):
        words = [] if row.get("converged", True) else ["not converged"]
        if row.get("mostly_prior") is True:
            words.append("mostly prior")
        if row.get("spans_modes") is True:
            words.append("spans two modes")
        if row.get("prior_conflict") is True:
            words.append("prior conflict")
        elif isinstance(near := row.get("conflicts"), str) and near:
            words.append(f"prior conflict in {near}")
        found.append(", ".join(words))
    return found


def effect_scale(study: Study) -> str:
    return "coefficient" if any(each.parameter.outcome for each in study.design.choices) else "link scale"


def effect_columns(effects: pd.DataFrame) -> dict[str, list[str]]:
    """What effects.parquet adds to an effect's estimate, by heading. Empty columns are left out."""
    natural = ["natural_median", "natural_low", "natural_high"]
    rows = effects.reindex(columns=[*natural, "step", "bayes_factor", "bayes_factor_bound", "pct_in_rope"])
    columns = {
        "natural scale": list(map(_change_text, rows[natural].to_numpy(float), rows["step"], strict=True)),
        "Bayes factor": list(
            map(_factor_text, rows["bayes_factor"], rows["bayes_factor_bound"], strict=True)
        ),
        "% in ROPE": ["" if math.isnan(share) else f"{share:.1f}" for share in rows["pct_in_rope"]],
    }
    return {heading: texts for heading, texts in columns.items() if any(texts)}


def _change_text(estimate: Iterable[float], step: float) -> str:
    text = estimate_text(*estimate)
    return f"{text} per {step:.3g}" if text and step != 1 and not math.isnan(step) else text


def _factor_text(factor: float, bound: object) -> str:
    if math.isnan(factor):
        return ""
    text = f"{factor:,.0f}" if 10 <= factor < 1e6 else f"{factor:.2g}"
    return f"{bound} {text}" if isinstance(bound, str) else text
