"""Whole commands, as users run them."""

from benchmarks.measuring import DEFAULT_TCM, SWITCHING, cartsfit, compile_for, project, scratch, table

TINY = {"chains": 16, "iterations": 40, "burn_in": 20, "max_iterations": 40}


def start() -> str:
    compile_for(DEFAULT_TCM)
    sample, tiny = (
        project(DEFAULT_TCM, {"young": 10, "older": 10}, 4),
        project(DEFAULT_TCM, {"all": 2}, 1, **TINY),
    )

    def tiny_fit(**environment: str) -> float:
        return cartsfit(
            "fit", tiny, "--allow-unconverged", "--set", f"output={scratch()}", **environment
        ).wall

    compiled = min(tiny_fit() for _ in range(3))
    seconds = {
        "`--help`": min(cartsfit("--help").wall for _ in range(3)),
        "`check` on a sample": min(cartsfit("check", sample).wall for _ in range(3)),
        "A whole tiny `fit`, when compiled": compiled,
        "The first compile of the TCM and the sampler": tiny_fit(CARTSFIT_CACHE=str(scratch())) - compiled,
    }
    return table(["Start-up", "Seconds"], [[name, f"{value:.2f}"] for name, value in seconds.items()])


def cores() -> str:
    rows = []
    for name, model, spec in (
        (
            "24 people × 20 games, `stop_early`",
            SWITCHING,
            project(SWITCHING, {"all": 24}, 20, stop_early=True),
        ),
        ("One TCM group of 40", DEFAULT_TCM, project(DEFAULT_TCM, {"all": 40}, 4)),
    ):
        compile_for(model)
        one, two = (
            cartsfit("fit", spec, "--jobs", jobs, "--set", f"output={scratch()}").wall for jobs in (1, 2)
        )
        rows.append([name, f"{one:.0f}", f"{two:.0f}", f"{one / two:.2f}×"])
    return table(["Seconds", "One core", "Two cores", "Ratio"], rows)


def studies() -> str:
    columns = {}
    for name, model, spec in (
        ("TCM, 80 + 50 people", DEFAULT_TCM, project(DEFAULT_TCM, {"young": 80, "older": 50}, 4)),
        (
            "Switching, 50 people × 60 games, `stop_early`",
            SWITCHING,
            project(SWITCHING, {"young": 25, "older": 25}, 60, stop_early=True),
        ),
    ):
        compile_for(model)
        written = ("-o", scratch() / "trials.parquet")
        commands = [("check",), ("simulate", *written), ("fit",), ("summarize",), ("evaluate", *written)]
        commands += [("predict",), ("compare",), ("report",)]
        columns[name] = {command: cartsfit(command, spec, *options) for command, *options in commands}
    rows = [
        [
            f"`{command}`",
            *(f"{own[command].wall:.1f} s, {own[command].megabytes:.0f} MB" for own in columns.values()),
        ]
        for command in columns[name]
    ]
    return table(["Command", *columns], rows)
