"""The `cartsfit` program: finds the command and turns failures into an exit status."""

import atexit
import difflib
import gc
import importlib
import os
from typing import Any

import click

from cartsfit import __version__
from cartsfit.api import THREAD_VARIABLES
from cartsfit.cli.common import say
from cartsfit.errors import InputError, RunError

# Set before numpy loads: it starts faster, and no draw depends on the number of cores.
os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))

# In the order of a study. Command NAME is `cartsfit.cli.NAME.command`.
COMMANDS = (
    "init",
    "check",
    "fit",
    "status",
    "summarize",
    "predict",
    "sensitivity",
    "compare",
    "report",
    "table",
    "export",
    "evaluate",
    "simulate",
    "recover",
    "slurm",
)


class Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            return importlib.import_module(f"cartsfit.cli.{cmd_name}").command
        for near in difflib.get_close_matches(cmd_name, COMMANDS, n=1):
            ctx.fail(f"No such command {cmd_name!r} (did you mean {near!r}?)")
        return None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # `| head` is no failure, and click knows how to end quietly
        except (InputError, RunError, OSError) as error:
            say(f"Error: {error}")
            ctx.exit(2 if isinstance(error, InputError) else 1)
        except MemoryError:
            say("Error: out of memory")
            ctx.exit(1)


@click.group(cls=Program, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="cartsfit")
def main() -> None:
    """Fit Bayesian models of choices and response times to trial data.

    Exit status: 0 done, 1 failed, 2 bad spec or data, 3 written but not converged.
    """
    # Loading numba makes many objects and no garbage: sweeping them takes a fifth of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
