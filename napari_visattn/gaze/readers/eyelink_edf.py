"""EyeLink EDF, the tracker's own binary file."""

import subprocess
import sys
import tempfile
from pathlib import Path

from napari_visattn.errors import VisattnError, require
from napari_visattn.gaze.readers import edf_to_asc, eyelink_asc
from napari_visattn.gaze.readers.request import Request
from napari_visattn.gaze.recording import Recording

_SLOWEST_BYTES_PER_SECOND = 100_000


def read(request: Request) -> Recording | None:
    """Read an EDF file."""
    if not request.data.startswith(b"SR_RESEARCH"):
        return None
    require("eyelinkio", "trackers")
    with tempfile.TemporaryDirectory() as folder:
        # The library opens only ASCII paths: a copy has one, seen from its own folder.
        (Path(folder) / "copy.edf").write_bytes(request.data)
        try:
            subprocess.run(
                [sys.executable, "-P", edf_to_asc.__file__, "copy.edf", "copy.asc"],
                cwd=folder,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                check=True,
                timeout=30 + len(request.data) / _SLOWEST_BYTES_PER_SECOND,
            )
        except subprocess.SubprocessError as error:
            raise VisattnError(
                f"SR Research's library cannot read {request.path}: if the file is damaged, "
                "edf2asc -failsafe may save some of it."
            ) from error
        return eyelink_asc.parse(request, (Path(folder) / "copy.asc").read_bytes(), "EyeLink EDF")
