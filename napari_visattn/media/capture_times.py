"""When a picture was taken, on the camera's own clock."""

import os
import re
from contextlib import suppress
from datetime import datetime, timedelta

from PIL import ExifTags, Image

_DATE = r"(?<!\d)((?:19|20)\d\d)[-_.:/]?(\d\d)[-_.:/]?(\d\d)"
_CLOCK = r"(\d\d|\d(?=\D))[-_.:h]?(\d\d)[-_.:m]?(\d\d)"
_FRACTION = r"(?:[-_.]?(\d{3})(?:\d{3})?|\.(\d\d?))?(?!\d)"
WRITTEN_TIME = re.compile(
    rf"{_DATE}(?:[-_T /]| at ){{0,3}}{_CLOCK}{_FRACTION}(?:\s?([AP])M\b)?", re.IGNORECASE
)
# Seconds since 1970, for the years 2001 to 2033, with an optional fraction.
UNIX_TIME = re.compile(r"(?<![^\W_])(1\d{9})(?:\.(\d+)|((?:\d{3}){1,3}))?(?![^\W_])")
# Some cameras put the date in folders and the clock in the name: 2015/11/02/055603.jpg.
DATE_FOLDERS = 3


def capture_time(exif: Image.Exif, path: str) -> datetime | None:
    """Return the shutter's time in `exif`, else a time in `path`, else EXIF's time of saving."""
    camera = exif.get_ifd(ExifTags.IFD.Exif) if exif else {}
    shutter = camera.get(ExifTags.Base.DateTimeOriginal, "")
    fraction = str(camera.get(ExifTags.Base.SubsecTimeOriginal, "")).strip("\0 ")[:3]
    return (
        _written_time(f"{shutter}.{fraction}")
        or time_in_name(path)
        or _written_time(str(exif.get(ExifTags.Base.DateTime, "")))
    )


def time_in_name(path: str) -> datetime | None:
    """Return the date and time that a file's name spells, year first, or as Unix time in UTC."""
    parts = path.replace(os.sep, "/").split("/")
    if written := _written_time(parts[-1]):
        return written
    if unix := UNIX_TIME.search(parts[-1]):
        seconds = float(f"{unix[1]}.{unix[2] or unix[3] or 0}")
        return datetime(1970, 1, 1) + timedelta(seconds=seconds)
    nearby = "/".join(parts[-1 - DATE_FOLDERS :])
    return _written_time(nearby, ending_after=len(nearby) - len(parts[-1]))


def _written_time(text: str, ending_after: int = 0) -> datetime | None:
    for found in WRITTEN_TIME.finditer(text):
        if found.end() <= ending_after:
            continue
        year, month, day, hour, minute, second = map(int, found.groups()[:6])
        microsecond = int((found[7] or found[8] or "").ljust(6, "0"))
        if found[9]:
            hour = hour % 12 + 12 * (found[9].upper() == "P")
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second, microsecond)
    return None
