import subprocess
import sys

from cartsfit.cli.main import COMMANDS
from tests.cli.samples import CAR, SAMPLES, run


def modules_after(*arguments):
    program = (
        "import sys; from cartsfit.cli.main import main;"
        "main(sys.argv[1:], standalone_mode=False); print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True, check=True
    )
    return done.stdout, set(done.stderr.split())


def test_help_lists_the_commands_without_heavy_imports():
    output, modules = modules_after("--help")
    assert all(f"  {name} " in output for name in COMMANDS)
    assert not modules & {"numpy", "pydantic", "pyarrow", "numba"}


def test_a_mistyped_command():
    assert "did you mean 'summarize'" in run("summarise", status=2).stderr


def test_failures_are_messages(tmp_path):
    assert "cannot read the spec" in run("check", tmp_path / "none.yaml", status=2).stderr
    (tmp_path / "file").touch()
    out = tmp_path / "file" / "out.csv"
    failed = run("evaluate", CAR, "--params", SAMPLES / "car_truth.csv", "-o", out, status=1)
    assert failed.stderr.startswith("Error: ")
