"""What a reader is given, and the questions that it may raise."""

import json
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from napari_visattn.errors import VisattnError
from napari_visattn.gaze.recording import Size
from napari_visattn.tables.text import HEAD_BYTES, TextFile, decode, read_start, read_text

_NUMBERED = ("exports", "segments")


class MappingNeeded(VisattnError):
    """The file may be a table, but the user must say what its columns hold."""

    def __init__(self, path: Path, cause: str = "is in no known gaze format") -> None:
        super().__init__(f"{path} {cause}: describe its columns with a column mapping.")
        self.path, self.cause = path, cause


class SizeNeeded(VisattnError):
    """The file measures from a screen or picture whose size it does not give."""

    def __init__(self, path: Path, what: str) -> None:
        super().__init__(
            f"{path} does not give the size of the {what}, which its gaze needs to become pixels: "
            "state it, as in --size 1920x1080."
        )
        self.path, self.what = path, what


@dataclass(frozen=True)
class Request:
    """A file to read, with what the user has said about it."""

    path: Path
    size: Size | None = None
    video_size: Size | None = None
    first_bytes: int | None = None
    companions: list[Path] = field(default_factory=list)

    @cached_property
    def start(self) -> bytes:
        """The file's first lines, as they are stored."""
        return read_start(self.path, self.first_bytes or HEAD_BYTES)

    @cached_property
    def file(self) -> TextFile:
        """The file as text, or for a preview the lines in its `first_bytes`."""
        start = decode(self.path, self.start)  # A video is refused before all of it is read.
        return start if self.first_bytes else read_text(self.path)

    @property
    def subject(self) -> str:
        """The observer's name where the file gives none."""
        return Path(self.path.name.removesuffix(".gz")).stem

    @property
    def folder_name(self) -> str:
        """The observer's name in formats that give every recording the same file name."""
        folder = self.path.absolute().parent
        # Pupil Player and Tobii Glasses put numbered folders within the recording's own.
        return (folder.parent.parent if folder.parent.name in _NUMBERED else folder).name

    def beside(self, name: str | Path) -> Path | None:
        """Return a file of the same recording if it is there, and note that it was used."""
        if not (path := self.path.parent / name).is_file():
            return None
        self.companions.append(path)
        return path

    def screen_size(self, stated: Size | None = None) -> Size:
        """Return the size by which fractions of the screen become pixels."""
        if size := self.size or stated:
            return size
        raise SizeNeeded(self.path, "screen")

    def scene_size(self, stated: Size | None = None) -> Size:
        """Return the size by which fractions of the video become pixels."""
        if size := self.size or self.video_size or stated:
            return size
        raise SizeNeeded(self.path, "video")


def parse_json(text: str | bytes, where: object) -> Any:
    """Return the value of JSON text, or say `where` it is damaged."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise VisattnError(f"{where} holds damaged JSON: {error}.") from error
