"""What a tracker's file holds, in seconds and pixels, before it is tied to any video."""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np
import pandas as pd

Size: TypeAlias = tuple[int, int]
"""Width and height in pixels."""

MAX_SIDE_PX = 100_000

COLUMNS: dict[str, dict[str, type]] = {
    "messages": {"time_s": float, "text": str},
    "events": {"kind": str, "start_s": float, "end_s": float, "x": float, "y": float},
    "stimuli": {"name": str} | dict.fromkeys(["start_s", "left", "top", "width", "height"], float),
    "frames": {"frame": int, "time_s": float},
}


def spelled(name: str) -> str:
    """Return one spelling of a name: macOS splits accents off, and pandas saves 1 as 1.0."""
    return re.sub(r"^(\d+)\.0$", r"\1", unicodedata.normalize("NFC", name))


def side_table(name: str, columns: Mapping[str, Any] | pd.DataFrame | None = None) -> pd.DataFrame:
    """Return one of a recording's lesser tables, with NaN or "" for what the file does not say."""
    kinds = {"subject": str, "trial": str} | COLUMNS[name]
    given, table = pd.DataFrame(columns), {}
    for column, kind in kinds.items():
        if column not in given:
            values = np.full(len(given), "" if kind is str else np.nan, dtype=object)
        elif column in ("subject", "trial"):
            codes, names = pd.factorize(given[column])
            values = np.array([*map(spelled, names), ""], dtype=object)[codes]
        else:
            values = given[column].to_numpy()
        table[column] = pd.Series(values, dtype=kind) if kind is str else values.astype(kind)
    return pd.DataFrame(table)


@dataclass(frozen=True, eq=False)
class Recording:
    """One file's gaze. Every table has the text columns `subject` and `trial` ("" if unstated).

    Times are seconds on the recording's own clock, which may start again in each trial. Positions
    are pixels from the top left corner of `space`.

    Attributes
    ----------
    samples
        `time_s, x, y` in the file's order, NaN where gaze was lost. A file of fixations has a row
        for each, with `duration_s`. `subject` and `trial` are categorical.
    space
        "screen" if the stimulus's place on the screen is still needed; "picture" if positions are
        already those of the video, scene camera or image.
    size
        Width and height of `space`, where known.
    messages
        `time_s, text`: what the experiment logged.
    events
        `kind, start_s, end_s, x, y`: the tracker's own "fixation", "saccade", "blink", "pursuit".
    stimuli
        `name, start_s, left, top, width, height`: what was shown, from when, and where on screen.
    frames
        `frame, time_s`: when some of the video's frames, counted from 0, came on screen.
    frame_times_s
        When every frame was taken, from the timestamp file beside the recording.
    companions
        The other files that were read with `path`.
    """

    path: Path
    format: str
    samples: pd.DataFrame
    space: Literal["screen", "picture"]
    size: Size | None = None
    pixels_per_degree: float | None = None
    messages: pd.DataFrame = field(default_factory=lambda: side_table("messages"))
    events: pd.DataFrame = field(default_factory=lambda: side_table("events"))
    stimuli: pd.DataFrame = field(default_factory=lambda: side_table("stimuli"))
    frames: pd.DataFrame = field(default_factory=lambda: side_table("frames"))
    frame_times_s: np.ndarray | None = None
    companions: tuple[Path, ...] = ()

    @property
    def holds_fixations(self) -> bool:
        """Whether each row of `samples` is a whole fixation."""
        return "duration_s" in self.samples

    def summary(self) -> str:
        """Say in a few words how much was read, and in what pixels."""
        samples = self.samples
        counts = {
            "fixation" if self.holds_fixations else "sample": len(samples),
            "observer": samples["subject"].nunique(),
            "trial": samples.groupby(["subject", "trial"], observed=True).ngroups,
        }
        counted = ", ".join(f"{n:,} {name}{'s' * (n != 1)}" for name, n in counts.items())
        size = f"{self.size[0]}x{self.size[1]} " if self.size else ""
        lost = samples["x"].isna().mean()
        return f"{counted}, {lost:.1%} lost, in pixels of the {size}{self.space}"
