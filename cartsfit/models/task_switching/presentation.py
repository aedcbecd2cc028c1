"""What the model adds to the results and the report."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, cast

from cartsfit.models.presentation import Fitted, Presentation, Report
from cartsfit.models.task_switching import derived, figures
from cartsfit.models.tasks.labels import SWITCHING_LEVELS

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from cartsfit.models.presentation import Members, Quantities
    from cartsfit.models.task_switching.model import TaskSwitching

_LONGEST_RUN, _FEWEST_TRIALS = 10, 10  # long runs are rare, and their noise would set the scale


class SwitchingPresentation(Presentation):
    title = "the task-switching model of Steyvers et al. (2019), with a Wald race,"
    references = ("Steyvers, Hawkins, Karayanidis & Brown (2019). PNAS, 116, 17735.",)
    level_labels = SWITCHING_LEVELS
    labels = {  # noqa: RUF012
        "theta_c": "matching evidence θc",
        "theta_o": "other evidence θo",
        "gamma_v": "late cued asymptote γv",
        "tau_u": "early uncued asymptote τu",
        "gamma_u": "late uncued asymptote γu",
        "tau_g": "early log activation rate τg",
        "gamma_g": "late log activation rate γg",
        "tau_h": "early log decay rate τh",
        "gamma_h": "late log decay rate γh",
        **{f"delta_{name}": f"log learning rate δ{name}" for name in "vugh"},
        "alpha": "threshold α",
        "sigma": "noise σ",
        "theta_c_scaled": "scaled evidence θc/σ",
        "theta_o_scaled": "scaled evidence θo/σ",
        "alpha_scaled": "scaled threshold α/σ",
        "theta_c_v_scaled": "cued drift θc·v/σ",
        "theta_o_v_scaled": "cued drift θo·v/σ",
        "u_over_v": "asymptote ratio u/v",
        "run_position": "position in the run",
        "congruent": "congruency",
        "practice": "games",
    }

    @property
    def _model(self) -> TaskSwitching:
        return cast("TaskSwitching", self)

    @property
    def always_averaged(self) -> tuple[str, ...]:  # type: ignore[override]
        return tuple(
            parameter.name for parameter in self._model.parameters if parameter.name != "contaminant"
        )

    def methods(self) -> Sequence[str]:
        options = self._model.options
        memory = "the whole game" if options.activation == "exact" else "the previous run only"
        change = "did not change" if options.practice == "none" else "changed exponentially"
        return [f"Activations depended on {memory}, and their parameters {change} with practice."]

    def comparable_ratios(self, members: Members) -> Quantities:
        return derived.ratios_over_shared_games(self._model, members)

    def tables(self, fit: Fitted) -> Mapping[str, pd.DataFrame]:
        return derived.tables(self._model, fit)

    def figures(self, report: Report) -> Iterable[tuple[str, str, Figure]]:
        if report.table("practice").empty:
            return ()
        return [
            *figures.practice(report),
            figures.activation(report),
            *figures.boxes(report, self.label),
            *figures.ahead(report),
        ]

    def worth_drawing(self, checks: pd.DataFrame) -> pd.DataFrame:
        if "run_position" not in checks:
            return checks
        position = checks["run_position"]
        return checks[~((position > _LONGEST_RUN) | (position.notna() & (checks["trials"] < _FEWEST_TRIALS)))]
