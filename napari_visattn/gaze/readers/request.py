"""What a reader is given, and the questions that it may raise."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from napari_visattn.errors import VisattnError
from napari_visattn.gaze.recording import Size
from napari_visattn.tables.text import TextFile, read_text


class MappingNeeded(VisattnError):
    """The file is a table, but the user must say what its columns hold."""


class SizeNeeded(VisattnError):
    """The file holds fractions of a screen or picture whose size it does not give."""


@dataclass(frozen=True)
class Request:
    """A file to read, with what the user has said about it."""

    path: Path
    size: Size | None = None
    video_size: Size | None = None
    frame_pattern: str = ""

    @cached_property
    def file(self) -> TextFile:
        """The file as text."""
        return read_text(self.path)

    @property
    def subject(self) -> str:
        """The observer's name where the file gives none."""
        return Path(self.path.name.removesuffix(".gz")).stem

    def screen_size(self, stated: Size | None = None) -> Size:
        """Return the size by which fractions of the screen become pixels."""
        return self._known(self.size or stated, "screen")

    def scene_size(self, stated: Size | None = None) -> Size:
        """Return the size by which fractions of the scene video become pixels."""
        return self._known(self.size or self.video_size or stated, "scene video")

    def _known(self, size: Size | None, what: str) -> Size:
        if size is None:
            raise SizeNeeded(
                f"{self.path} holds fractions of the {what} but not its size: "
                "give the size in pixels, as in --size 1920x1080."
            )
        return size
