"""Running code under a cap on memory and time, so that a missing limit fails and harms nothing."""

import os
import subprocess
import sys

import pytest

CAP = """
from resource import RLIMIT_CPU, RLIMIT_DATA, setrlimit
setrlimit(RLIMIT_DATA, (1_500_000_000,) * 2)
setrlimit(RLIMIT_CPU, (30, 30))
"""
VISATTN = "from napari_visattn.cli.app import main; main()"


def run_capped(code, *arguments):
    """Return all that the code prints."""
    if sys.platform != "linux":
        pytest.skip("only Linux enforces a cap on memory")
    line = [sys.executable, "-c", CAP + code, *map(str, arguments)]
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
    done = subprocess.run(line, capture_output=True, text=True, env=environment)
    return done.stdout + done.stderr
