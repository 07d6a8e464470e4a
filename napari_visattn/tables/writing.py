"""Writing a table for R, pandas and spreadsheets."""

import pandas as pd

from napari_visattn.storage import PathLike, replacing
from napari_visattn.tables.formulas import protect


def write_table(frame: pd.DataFrame, path: PathLike) -> None:
    """Write `frame` as UTF-8 CSV, without its index and with missing values left empty.

    Text that a spreadsheet would run, such as `=1+1`, gets a leading apostrophe, which
    `read_table` takes off again.
    """
    safe = frame.copy(deep=False)
    for position, kind in enumerate(frame.dtypes):
        if kind.kind == "O":
            safe.isetitem(position, frame.iloc[:, position].map(_protect_text))
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as file:
        safe.rename(columns=_protect_text).to_csv(file, index=False, lineterminator="\n")


def _protect_text(value: object) -> object:
    # The csv module leaves a lone carriage return unquoted, where it would end the row.
    return protect(value.replace("\r", "\n")) if isinstance(value, str) else value
