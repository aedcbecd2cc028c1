"""The shipped samples, and the program run in this process."""

from pathlib import Path

from click.testing import CliRunner

from cartsfit.cli.main import main

SAMPLES = Path(__file__).parents[2] / "data_samples"
CAR, SWITCHING = SAMPLES / "car.yaml", SAMPLES / "switching.yaml"


def run(*arguments, status=0, **overrides):
    """A keyword such as data__path is --set data.path."""
    sets = [f"--set={key.replace('__', '.')}={value}" for key, value in overrides.items()]
    result = CliRunner().invoke(main, [*map(str, arguments), *sets], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result
