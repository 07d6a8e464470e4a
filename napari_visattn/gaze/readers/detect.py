"""Recognising a gaze file by its content."""

from pathlib import Path

from napari_visattn.gaze.readers import plain
from napari_visattn.gaze.readers.request import MappingNeeded, Request
from napari_visattn.gaze.recording import Recording, Size
from napari_visattn.storage import PathLike

READERS = [plain.read]


def read_gaze(
    path: PathLike,
    size: Size | None = None,
    mapping: PathLike | None = None,
    *,
    video_size: Size | None = None,
    frame_pattern: str = "",
) -> Recording:
    """Read an eye tracker's file."""
    request = Request(Path(path), size, video_size, frame_pattern)
    for read in READERS:
        if recording := read(request):
            return recording
    raise MappingNeeded(f"{path} is in no format that we know: map its columns.")
