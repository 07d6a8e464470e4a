"""The steps that readers share on the way from a table's columns to samples."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from napari_visattn.errors import VisattnError
from napari_visattn.gaze.readers.request import Request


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
    """Return `Recording.samples`. Columns keep their index, which names a row in an error."""
    lost = ~(np.isfinite(x) & np.isfinite(y))
    columns = {"time_s": time_s, "x": np.where(lost, np.nan, x), "y": np.where(lost, np.nan, y)}
    if duration_s is not None:
        columns["duration_s"] = duration_s
    frame = pd.DataFrame(columns, dtype=float, copy=False)
    frame.insert(0, "trial", _names(trial, "", len(frame)))
    frame.insert(0, "subject", _names(subject, request.subject, len(frame)))
    if (timeless := ~np.isfinite(frame["time_s"])).any():
        if len(rows := frame.index[timeless & frame["x"].notna()]):
            raise VisattnError(f"{request.path}, row {rows[0]}: the gaze has no time.")
        frame = frame[~timeless]
    if frame.empty:
        raise VisattnError(f"{request.path} holds no gaze.")
    return frame.reset_index(drop=True)


def _names(values: Any, default: str, count: int) -> pd.Categorical:
    if isinstance(values, str):
        values = pd.Categorical.from_codes(np.zeros(count, np.int8), [values])
    values = pd.Categorical(values)
    # macOS stores an accent apart from its letter: that is still the same observer.
    names = [unicodedata.normalize("NFC", name) or default for name in values.categories]
    codes, unique = pd.factorize(pd.Index(names, dtype=str))
    used = np.bincount(values.codes, minlength=len(names)) > 0
    tidy = pd.Categorical.from_codes(codes.astype(values.codes.dtype)[values.codes], unique)
    return tidy.set_categories(unique[np.unique(codes[used])])


def mean_of_eyes(eyes: Iterable[tuple[Any, Any, Any]]) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of the eyes that were tracked, from each one's x, y and validity."""
    sum_x = sum_y = count = np.zeros(1)
    for x, y, valid in eyes:
        seen = np.asarray(valid & np.isfinite(x) & np.isfinite(y))
        sum_x, sum_y = sum_x + np.where(seen, x, 0), sum_y + np.where(seen, y, 0)
        count = count + seen
    with np.errstate(invalid="ignore"):
        return sum_x / count, sum_y / count
