"""Whether the predictive checks show misfit, in words."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from cartsfit.analyses.groups import subgroup_labels
from cartsfit.analyses.naming import statistic_words
from cartsfit.analyses.wording import three_digits
from cartsfit.models.presentation import Presentation, Subgroup

_LEAST_TRIALS = 30  # behind a statistic; with fewer, its predictions are far from normal
_FALSE_ALARMS, _LEAST_ERRORS, _NAMED = 0.01, 3.0, 3


class Misfit(NamedTuple):
    found: bool
    text: str


def misfit(model: Presentation, groups: pd.DataFrame) -> Misfit:
    """From the groups' rows of the predictions. Bins are judged by their means and shares alone."""
    statistic, overall = groups["statistic"], groups["breakdown"] == ""
    judged = overall | ~statistic.str.match("rt_(q|mean_)")
    rows = groups[judged & (_trials_behind(groups) >= _LEAST_TRIALS)].dropna(subset="predicted")
    if rows.empty:
        return Misfit(False, "There are too few trials to judge the fit to the data.")
    miss = rows["observed"] - rows["predicted"]
    reach = (rows["high_95"].where(miss > 0, rows["low_95"]) - rows["predicted"]).abs()
    # A share near 0 or 1 moves in steps of one trial, and its band can have no width.
    is_share = rows["statistic"].str.match("accuracy|no_response|p_")
    errors = miss.abs() / np.maximum(reach / 1.96, np.where(is_share, 1 / rows["trials"], 1e-12))
    size = miss.abs() / np.where(is_share, 1, rows["observed"].abs())
    rows = rows.assign(size=size, overall=overall)
    far = rows[errors > max(_LEAST_ERRORS, -ndtri(_FALSE_ALARMS / 2 / len(rows)))]
    outside = rows[~rows["observed"].between(rows["low_95"], rows["high_95"])]
    inside = len(rows) - len(outside)
    tally = f"{inside:,} of {len(rows):,} statistics of the data lie within the model's 95% predictive bands"
    if len(far):
        tally += f", and {len(far):,} {'lies' if len(far) == 1 else 'lie'} far outside"
    elif len(outside) > max(len(rows) / 2, _NAMED):
        far = outside
    else:
        return Misfit(False, f"No clear misfit: {tally}, and none lies far outside.")
    worst = far.sort_values(["overall", "size"], ascending=False)[:_NAMED]
    labels = Subgroup.labels(worst) if subgroup_labels(groups).nunique() > 1 else [""] * len(worst)
    named = map(_described, [model] * len(worst), worst.to_dict("records"), labels, strict=True)
    return Misfit(True, f"Misfit: {tally}. {' '.join(named)}")


def _trials_behind(rows: pd.DataFrame) -> pd.Series:
    """The RTs of errors, or of one response, rest on that share of the trials."""
    kinds, labels = rows["statistic"].str.extract(r"^rt_(?:mean|q\d+)_(.*)")[0], subgroup_labels(rows)
    shares: dict[tuple[str, Any], float] = {}
    overall = rows["breakdown"] == ""
    for label, name, value in zip(
        labels[overall], *rows[overall][["statistic", "observed"]].T.values, strict=True
    ):
        if name == "accuracy":
            shares |= {(label, "correct"): value, (label, "error"): 1 - value}
        elif name.startswith("p_"):
            shares |= {(label, name[2:]): value, (label, None): 1 - value}
    return rows["trials"] * [
        1 if pd.isna(kind) else shares.get((label, kind), shares.get((label, None), 1))
        for label, kind in zip(labels, kinds, strict=True)
    ]


def _described(model: Presentation, row: dict[Any, Any], group: str) -> str:
    words = statistic_words(row["statistic"])
    unit = " s" if words.endswith(" (s)") else ""
    bins = [model.level(column, row[column], alone=True) for column in row["breakdown"].split(",") if column]
    where = f" ({'; '.join(filter(None, [group, *bins]))})" if group or bins else ""
    observed, predicted, low, high = (
        three_digits(row[n]) for n in ("observed", "predicted", "low_95", "high_95")
    )
    return (
        f"The {words.removesuffix(' (s)')}{where} is {observed}{unit}, where the model predicts {predicted}"
        f" ({low} to {high})."
    )
