"""The HTML report and its figures."""

import os
import sys
from contextlib import suppress

# Jupyter hands its child processes a backend that their environment may lack, and Matplotlib then refuses to
# load. The report needs no backend, but a notebook that imports it still wants its own.
if "matplotlib" not in sys.modules and (_backend := os.environ.pop("MPLBACKEND", None)):
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = _backend
    with suppress(ValueError):
        matplotlib.rcParams["backend"] = _backend
