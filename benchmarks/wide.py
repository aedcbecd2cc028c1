"""Every command on studies of unusual shapes, and `check`'s estimate against what the fit then takes."""

import sys
from pathlib import Path

import yaml

from benchmarks.measuring import cartsfit, scratch, study_of, table, timed
from cartsfit.fitting.cost import COMMAND_SECONDS, cpu_seconds, usual_iterations
from cartsfit.fitting.units import units_of

SIDES = {"responses": ["left", "right"]}
DIFFUSION = {"model": "diffusion", "options": SIDES, "parameters": {"v": {"formula": "stimulus"}}}
VARIABLE = {name: {"formula": "1"} for name in ("sv", "sw", "st0")}
PREDICTORS = [f"x{number}" for number in range(1, 39)]
EARLY = {"sampler": {"stop_early": True}}


def case(model: dict, people: int | dict, **simulate: object) -> dict:
    groups = people if isinstance(people, dict) else {"all": people}
    return model | {"data": {"path": "trials.parquet"}, "simulate": {"groups": groups, **simulate}}


def regression(family: str, people: int, trials: int, predictors: list[str]) -> dict:
    options = {"formula": f"y ~ {' + '.join(predictors) or 1}", "family": family}
    values = {"Intercept": 0.5} | ({"residual_sd": 1.0} if family == "linear" else {})
    factors = dict.fromkeys(predictors, "normal(0, 1)")
    return case(
        {"model": "regression", "options": options}, people, trials=trials, factors=factors, values=values
    )


CASES = {
    "Diffusion, 2 people × 400 trials": case(DIFFUSION, 2),
    "Diffusion, 1,000 × 100, `stop_early`": case(DIFFUSION | EARLY, 1000, blocks=1),
    "Diffusion, 60 groups of 5 × 100, `stop_early`": case(
        DIFFUSION | EARLY, {f"g{number}": 5 for number in range(60)}, blocks=1
    ),
    "Diffusion with a continuous predictor, 20 × 400": case(
        DIFFUSION | {"parameters": {"v": {"formula": "stimulus * x"}, "a": {"formula": "x"}}},
        20,
        factors={"x": "normal(0, 1)"},
    ),
    "Full diffusion, 10 × 200, `stop_early`": case(
        DIFFUSION | EARLY | {"parameters": DIFFUSION["parameters"] | VARIABLE}, 10, blocks=2
    ),
    "Racing diffusion of 8, 20 × 400": case(
        {"model": "racing_diffusion", "options": {"responses": list("abcdefgh")}}, 20
    ),
    "LBA of 8, 10 × 200": case({"model": "lba", "options": {"responses": list("abcdefgh")}}, 10, blocks=2),
    "Logistic, 1 coefficient, 30 × 200": regression("logistic", 30, 200, []),
    "Linear, 40 coefficients, 30 × 400": regression("linear", 30, 400, PREDICTORS),
    "Linear, 100 × 10,000": regression("linear", 100, 10_000, PREDICTORS[:2]),
    "Logistic, 100 × 10,000, `stop_early`": regression("logistic", 100, 10_000, PREDICTORS[:2]) | EARLY,
}


AFTER = {
    "`summarize`": "summarize",
    "`evaluate`": "evaluate -o {}/values.parquet",
    "`predict`": "predict",
    "`predict --prior`": "predict --prior",
    "`sensitivity`": "sensitivity",
    "`compare`": "compare",
    "`report`": "report",
    "`table`": "table -o {}/table.docx",
    "`export`": "export -o {}/fit.nc",
}
IN_PYTHON = "import cartsfit, sys; fit = cartsfit.fit(sys.argv[1]); fit.summary; fit.to_arviz()"
SHORT = "--set=sampler={chains: 16, burn_in: 10, iterations: 22, max_iterations: 22, thin: 3}"


def wide() -> str:
    fits, commands = [], []
    for name, keys in CASES.items():
        _compile_for(keys)
        spec = _spec(keys)
        others = [cartsfit("simulate", spec, "-o", spec.with_name("trials.parquet")), cartsfit("check", spec)]
        fit, estimate = cartsfit("fit", spec, must_converge=False), _estimate(spec)
        for command in AFTER.values():
            others.append(cartsfit(*command.format(spec.parent).split(), spec, must_converge=False))
        others.append(timed([sys.executable, "-c", IN_PYTHON, spec]))
        fits.append([name, fit, f"{fit.cpu:.0f}", f"{estimate:.0f}", f"{fit.cpu / estimate:.1f}×"])
        commands.append([name, *(f"{each.wall:.1f}" for each in others)])
        print(*fits[-1], *commands[-1][1:], max(each.megabytes for each in others), sep="; ", file=sys.stderr)
    return "\n".join(
        [
            table(["Study", "`fit`", "CPU seconds", "`check`'s estimate", "Ratio"], fits),
            table(["Seconds", "`simulate`", "`check`", *AFTER, "Python"], commands),
        ]
    )


def _spec(keys: dict) -> Path:
    spec = scratch() / "spec.yaml"
    spec.write_text(yaml.safe_dump(keys))
    return spec


def _compile_for(keys: dict) -> None:
    spec = _spec(keys | {"simulate": keys["simulate"] | {"groups": {"all": 2}}})
    cartsfit("simulate", spec, "-o", spec.with_name("trials.parquet"))
    cartsfit("fit", spec, SHORT, must_converge=False)


def _estimate(spec: Path) -> float:
    study = study_of(spec)
    return COMMAND_SECONDS + sum(
        cpu_seconds(study, unit, usual_iterations(study)) for unit in units_of(study)
    )
