"""`cartsfit init`."""

import shlex
from pathlib import Path

import click

from cartsfit.cli.common import say
from cartsfit.errors import InputError

STARTERS = Path(__file__).with_name("starters")


@click.command()
@click.argument("task", type=click.Choice(["car", "switching", "diffusion"], case_sensitive=False))
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
def command(task: str, folder: Path) -> None:
    """Write a commented config.yaml and sample data that run as they are."""
    from cartsfit.files import atomic

    contents = {folder / file.name: file.read_bytes() for file in sorted((STARTERS / task).iterdir())}
    for path, content in contents.items():
        if path.exists() and path.read_bytes() != content:
            raise InputError(f"{path} exists, and would be lost: choose another folder")
    for path, content in contents.items():
        with atomic(path) as temporary:
            temporary.write_bytes(content)
    config = shlex.quote(str(folder / "config.yaml"))
    say(
        f"Wrote {' and '.join(map(str, contents))}. Next:\n  cartsfit check {config}\n  cartsfit fit {config}"
    )
