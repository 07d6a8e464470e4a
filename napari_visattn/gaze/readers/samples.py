"""The steps that readers share on the way from a table's columns to samples."""

import math
import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from napari_visattn.errors import VisattnError
from napari_visattn.gaze.readers.request import Request
from napari_visattn.gaze.recording import MAX_PIXELS, Size

PER_SECOND = {"s": 1.0, "ms": 1e3, "us": 1e6, "ns": 1e9}


def sample_table(
    request: Request,
    time_s: Any,
    x: Any,
    y: Any,
    *,
    subject: Any = "",
    trial: Any = "",
    duration_s: Any = None,
) -> pd.DataFrame:
    """Return `Recording.samples`, with the index of `time_s`, which names a row in an error."""
    lost = ~(np.isfinite(x) & np.isfinite(y))
    columns = {"time_s": time_s, "x": np.where(lost, np.nan, x), "y": np.where(lost, np.nan, y)}
    if duration_s is not None:
        columns["duration_s"] = duration_s
    frame = pd.DataFrame(columns, dtype=float, copy=False)
    frame.insert(0, "trial", _names(trial, "", len(frame)))
    frame.insert(0, "subject", _names(subject, request.subject, len(frame)))
    for name in {"time_s", "duration_s"} & set(frame):
        if (unknown := ~np.isfinite(frame[name])).any():
            if len(rows := frame.index[unknown & frame["x"].notna()]):
                raise VisattnError(f"{request.path}, row {rows[0]}: the gaze has no {name[:-2]}.")
            frame = frame[~unknown]
    if frame.empty:
        raise VisattnError(f"{request.path} holds no gaze.")
    _refuse_rounded_clock(request, frame.iloc[:1000])
    return frame


def _names(values: Any, default: str, count: int) -> pd.Categorical:
    if isinstance(values, str):
        values = pd.Categorical.from_codes(np.zeros(count, np.int8), [values])
    values = pd.Categorical(values)
    # macOS stores an accent apart from its letter: that is still the same observer.
    names = [unicodedata.normalize("NFC", name) or default for name in values.categories]
    used = np.zeros(len(names), dtype=bool)
    used[values.codes] = True
    codes, unique = pd.factorize(pd.Series(names, dtype=str).where(used))
    return pd.Categorical.from_codes(codes.astype(values.codes.dtype)[values.codes], unique)


def _refuse_rounded_clock(request: Request, samples: pd.DataFrame) -> None:
    """A spreadsheet saves a number of twelve digits or more as 1.68509E+18."""
    time_s = samples["time_s"]
    repeated = samples.duplicated(["subject", "trial", "time_s"]).mean()
    if abs(time_s.iloc[0]) > 1e5 and repeated > 0.6:
        raise VisattnError(
            f"Most rows of {request.path} have the same time, as when a spreadsheet has rounded "
            "long timestamps: use the tracker's own export."
        )


def mean_of_eyes(eyes: Iterable[tuple[Any, Any, Any]]) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of the eyes that were tracked, from each one's x, y and validity."""
    sum_x = sum_y = count = np.zeros(1)
    for x, y, valid in eyes:
        seen = np.asarray(valid & np.isfinite(x) & np.isfinite(y))
        sum_x, sum_y = sum_x + np.where(seen, x, 0), sum_y + np.where(seen, y, 0)
        count = count + seen
    with np.errstate(invalid="ignore"):
        return sum_x / count, sum_y / count


def stated_size(width: Any, height: Any) -> Size | None:
    """Return the size that a file states, unless it is missing or absurd."""
    try:
        size = round(float(width)), round(float(height))
    except (TypeError, ValueError, OverflowError):
        return None
    return size if min(size) > 0 and max(size) <= MAX_PIXELS else None


def pixels_per_degree(size: Size | None, width: Any, distance: Any) -> float | None:
    """Return the pixels in a degree at the centre, from a width and a distance in one unit."""
    try:
        ratio = float(distance) / float(width)
    except (TypeError, ValueError, ArithmeticError):
        return None
    return size[0] * ratio * 2 * math.tan(math.radians(0.5)) if size and 0 < ratio < 1e3 else None
