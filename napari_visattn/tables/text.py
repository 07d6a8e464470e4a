"""A text file in any usual encoding, packed with gzip or not, as UTF-8."""

import gzip
import zlib
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import charset_normalizer

from napari_visattn.errors import VisattnError
from napari_visattn.storage import PathLike

MAX_BYTES = 4_000_000_000
HEAD_BYTES = 1_000_000
HEAD_LINES = 300
# Among more code pages than this, the few accents of a table are too often taken for another script.
ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252"]
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class TextFile:
    """The whole of a text file: `data` is UTF-8 with no byte-order mark."""

    path: Path
    data: bytes

    @cached_property
    def head(self) -> list[bytes]:
        """The first lines with their line ends: enough to tell a format and to find a header."""
        return self.data[:HEAD_BYTES].splitlines(keepends=True)[:HEAD_LINES]


def read_bytes(path: PathLike) -> bytes:
    """Return a file's contents, unpacked if it is a gzip file."""
    try:
        _check_size(path, Path(path).stat().st_size)
        with Path(path).open("rb") as file:
            if not file.peek(2).startswith(b"\x1f\x8b"):
                return file.read()
            packed, blocks = gzip.GzipFile(fileobj=file), []
            while block := packed.read(HEAD_BYTES):
                blocks.append(block)
                _check_size(path, len(blocks) * HEAD_BYTES)
            return b"".join(blocks)
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or "it is damaged or cut short"
        raise VisattnError(f"Cannot read {path}: {cause}.") from error


def _check_size(path: PathLike, size: int) -> None:
    if size > MAX_BYTES:
        raise VisattnError(f"{path} holds more than {MAX_BYTES / 1e9:g} GB: export it in parts.")


def decode(path: PathLike, data: bytes) -> TextFile:
    """Return `data`, the contents of `path`, as text."""
    if not data or data.isspace():
        raise VisattnError(f"{path} is empty.")
    if data.startswith(_WORKBOOK_SIGNATURES):
        raise VisattnError(f"{path} is a workbook or an archive: save it as CSV, or unpack it.")
    text = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS).best()
    if text is None:
        raise VisattnError(f"{path} is not text in a known encoding: save it as UTF-8.")
    return TextFile(Path(path), str(text).encode())


def read_text(path: PathLike) -> TextFile:
    """Read a text file."""
    return decode(path, read_bytes(path))
