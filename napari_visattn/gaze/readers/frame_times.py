"""Files that give the time of each frame of a scene video."""

import io
from pathlib import Path

import numpy as np

from napari_visattn.errors import VisattnError
from napari_visattn.gaze.readers.samples import PER_SECOND
from napari_visattn.storage import PathLike
from napari_visattn.tables.header import find_table
from napari_visattn.tables.reading import read_columns
from napari_visattn.tables.text import decode, read_bytes

_UNITS = {
    "# timestamps [seconds]": "s",
    **{f"{word} [{unit}]": unit for word in ("timestamp", "time") for unit in PER_SECOND},
}


def read_array(path: Path, kind: np.dtype | str) -> np.ndarray:
    """Return a file of bare binary records. One that was cut off is left out."""
    data = read_bytes(path, unpack=False)
    return np.frombuffer(data, kind, count=len(data) // np.dtype(kind).itemsize)


def read_frame_times(path: PathLike) -> np.ndarray:
    """Return each frame's time in seconds, on the tracker's clock.

    The file is Pupil Labs' `world_timestamps.csv`, `.npy` or `.time`, or any table with a column
    whose name gives the unit, such as `time_s` or `timestamp [ms]`.
    """
    path = Path(path)
    times_s = read_array(path, "<i8") / 1e9 if path.suffix.lower() == ".time" else _read(path)
    if times_s.ndim != 1 or not len(times_s) or not np.isfinite(times_s).all():
        raise VisattnError(f"{path} does not hold one time for each frame.")
    return times_s


def _read(path: Path) -> np.ndarray:
    data = read_bytes(path)
    if data.startswith(b"\x93NUMPY"):
        try:
            return np.load(io.BytesIO(data)).astype(float)
        except Exception as error:  # NumPy's parser of the header raises many kinds.
            raise VisattnError(f"{path} is damaged, or holds no plain numbers.") from error
    table = find_table(decode(path, data), [tuple(_UNITS)])
    if table is None:
        raise VisattnError(f"{path} has no column of times that names its unit, such as time_s.")
    name = next(name for name in _UNITS if table.has(name))
    return read_columns(table, [name])[name].to_numpy() / PER_SECOND[_UNITS[name]]
