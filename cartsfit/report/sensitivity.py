"""How far the results depend on the priors, where `cartsfit sensitivity` measured it."""

import pandas as pd

from cartsfit.analyses.naming import capitalised
from cartsfit.analyses.sensitivity import POWERS, sensitivity_columns, sensitivity_text
from cartsfit.report.parts import Section, Table
from cartsfit.report.results import Results


def sensitivity(results: Results) -> Section:
    if not results.is_current("sensitivity"):
        return Section("Prior sensitivity")
    table = results.table("sensitivity")
    cells = pd.DataFrame(sensitivity_columns(table[table["verdict"] != "robust"])).rename(columns=capitalised)
    text = (
        f"{sensitivity_text(table)} The weaker priors are the fit's to the power {POWERS['weaker']}, and the"
        f" stronger to the power {POWERS['stronger']}. Shift and narrowing are for a doubling of the power."
    )
    return Section(
        "Prior sensitivity", [text, Table("Results that are not robust", cells, "sensitivity.parquet")]
    )
