"""Tobii Pro Glasses 2 (`livedata.json.gz`) and 3 (`gazedata.gz`): a JSON record a line."""

import re
from typing import Any

import numpy as np

from napari_visattn.errors import VisattnError
from napari_visattn.gaze.readers.request import Request, parse_json
from napari_visattn.gaze.readers.samples import sample_table
from napari_visattn.gaze.recording import Recording, side_table

SCENE_CAMERA = (1920, 1080)
_LOST = (np.nan, np.nan)


def read(request: Request) -> Recording | None:
    """Read either model's gaze, with the moment at which its scene video starts."""
    first = request.start.lstrip(b"\xef\xbb\xbf").partition(b"\n")[0]
    if not first.startswith(b"{"):
        return None
    if re.search(rb'"ts"\s*:', first):
        model, parse = 2, _glasses_2
    elif re.search(rb'"type"\s*:\s*"gaze"', first):
        model, parse = 3, _glasses_3
    else:
        return None
    try:
        gaze, starts_s = parse(request)
        time_s, x, y = np.array(gaze, dtype=float).reshape(len(gaze), 3).T
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError) as error:
        raise VisattnError(f"{request.path} has a damaged gaze record.") from error
    width, height = size = request.scene_size(SCENE_CAMERA)
    samples = sample_table(request, time_s, x * width, y * height, subject=request.folder_name)
    first_frame = {"subject": samples["subject"].iloc[0], "frame": 0, "time_s": starts_s[:1]}
    frames = side_table("frames", first_frame)
    return Recording(
        request.path, f"Tobii Glasses {model}", samples, "picture", size, frames=frames
    )


def _records(request: Request, word: bytes) -> list[Any]:
    lines = [line for line in request.file.data.split(b"\n") if word in line]
    if lines and not lines[-1].rstrip().endswith(b"}"):
        lines.pop()  # The battery ran out.
    return parse_json(b"[" + b",".join(lines) + b"]", request.path)


def _glasses_2(request: Request) -> tuple[list[Any], list[float]]:
    points, syncs = _records(request, b'"gp"'), _records(request, b'"vts"')
    gaze = [(point["ts"] / 1e6, *(_LOST if point["s"] else point["gp"])) for point in points]
    return gaze, [(sync["ts"] - sync["vts"]) / 1e6 for sync in syncs if not sync["s"]]


def _glasses_3(request: Request) -> tuple[list[Any], list[float]]:
    points = _records(request, b'"gaze"')
    return [(point["timestamp"], *point["data"].get("gaze2d", _LOST)) for point in points], [0.0]
