"""Where results came from, in words that can be shared: nothing names a path outside the spec's folder."""

import os
import platform
import re
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cartsfit.store.identity import digest

if TYPE_CHECKING:
    from cartsfit.fitting.study import Study
    from cartsfit.spec.schema import Spec

_PACKAGES = ("cartsfit", "numba", "llvmlite", "numpy", "scipy", "pyarrow")
# The folders of an absolute path. Only in quotes can they be taken to hold spaces.
_FOLDERS = re.compile(r"""(?<=["'])/[^"'\n]*/|(?<![^\s(=])/(?:[^\s/]+/)+""")


def data_settings_of(spec: Spec) -> dict[str, Any]:
    """The spec's `data` block, but for what the settings hold."""
    data = spec.data.model_dump(mode="json", exclude={"rt_min"})
    return data | {key: _shareable(spec, data[key]) for key in ("path", "participants") if data[key]}


def data_hashes_of(study: Study) -> dict[str, str]:
    return {_shareable(study.spec, path): content for path, content in study.trials.hashes.items()}


def _shareable(spec: Spec, name: str) -> str:
    """Relative to the spec. Outside its folder, a short digest stands for the folders."""
    path = Path(name)
    relative = Path(os.path.relpath(path, spec.path.parent)) if path.is_absolute() else path
    if ".." not in relative.parts:
        return str(relative)
    return f".../{digest(str(relative.parent))[:6]}/{path.name if path.suffix else ''}"


def without_folders(study: Study, text: str) -> str:
    """A note or a traceback, with its absolute paths cut down to file names."""
    known = {str(path.parent) for path in (*study.trials.files, study.spec.path)} - {"/", "."}
    for folder in sorted(known, key=len, reverse=True):
        text = text.replace(f"{folder}/", ".../")
    return _FOLDERS.sub(".../", text)


def package_versions() -> dict[str, str]:
    versions = {name: import_module(name).__version__ for name in _PACKAGES}
    return {**versions, "python": platform.python_version()}
