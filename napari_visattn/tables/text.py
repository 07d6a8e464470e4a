"""A text file in any usual encoding, packed with gzip or not, as UTF-8."""

import codecs
import gzip
import io
import math
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import charset_normalizer

from napari_visattn.errors import VisattnError
from napari_visattn.storage import PathLike

MAX_BYTES = 4_000_000_000
HEAD_BYTES = 1_000_000
HEAD_LINES = 300
# The first that fits is taken. A table has too little prose for its letters to be judged: that
# took Western accents for other scripts, and UTF-8 for Windows-1252.
ENCODINGS = ["ascii", "utf_8", "utf_16", "cp1252", "latin_1"]
_TRUSTED_BYTES = 200_000_000
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1a]")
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


@contextmanager
def _opened(path: PathLike, unpack: bool) -> Iterator[io.BufferedIOBase]:
    try:
        _check_size(path, Path(path).stat().st_size)
        with Path(path).open("rb") as file:
            packed = unpack and file.peek(2).startswith(b"\x1f\x8b")
            yield gzip.GzipFile(fileobj=file) if packed else file
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or "it is damaged or cut short"
        raise VisattnError(f"Cannot read {path}: {cause}.") from error


def read_blocks(path: PathLike) -> Iterator[bytes]:
    """Yield a file's contents in pieces of whole lines, unpacked if it is a gzip file."""
    with _opened(path, unpack=True) as file:
        measured = False
        while block := file.read(HEAD_BYTES) + file.readline(_TRUSTED_BYTES):
            if not measured and (measured := file.tell() > _TRUSTED_BYTES):
                _measure(path)
            yield block


def _measure(path: PathLike) -> None:
    """Check a file's size without keeping any of it: a packed file does not state its own."""
    with _opened(path, unpack=True) as file:
        while isinstance(file, gzip.GzipFile) and file.read(HEAD_BYTES):
            _check_size(path, file.tell())


def read_bytes(path: PathLike, *, unpack: bool = True) -> bytes:
    """Return a file's contents, unpacked if it is a gzip file."""
    with _opened(path, unpack) as file:
        return b"".join(read_blocks(path)) if isinstance(file, gzip.GzipFile) else file.read()


def read_start(path: PathLike, count: int) -> bytes:
    """Return the whole lines among the first `count` bytes of a file."""
    with _opened(path, unpack=True) as file:
        data = file.read(count)
    if len(data) < count:
        return data
    # In UTF-16 a line feed has a second byte.
    end = max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
    return data[: end + data.startswith(codecs.BOM_UTF16_LE)] if end else data


def _check_size(path: PathLike, size: int) -> None:
    if size > MAX_BYTES:
        raise VisattnError(f"{path} holds more than {MAX_BYTES / 1e9:g} GB: export it in parts.")


def decode(path: PathLike, data: bytes) -> TextFile:
    """Return `data`, the contents of `path`, as text."""
    if not data or data.isspace():
        raise VisattnError(f"{path} is empty.")
    if data.startswith(_WORKBOOK_SIGNATURES):
        raise VisattnError(f"{path} is a workbook or an archive: save it as CSV, or unpack it.")
    fitting = charset_normalizer.from_bytes(data, cp_isolation=ENCODINGS, threshold=math.inf)
    text = min(fitting, key=lambda match: ENCODINGS.index(match.encoding))
    data = data if text.encoding == "ascii" else str(text).encode()
    if len(_CONTROL.findall(data, 0, 1000)) > 20:
        raise VisattnError(f"{path} is not text in a known encoding.")
    return TextFile(Path(path), data if b"\n" in data else data.replace(b"\r", b"\n"))


def read_text(path: PathLike) -> TextFile:
    """Read a text file."""
    return decode(path, read_bytes(path))
