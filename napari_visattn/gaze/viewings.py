"""Finding the part of a recording during which one video was shown."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from pathlib import PureWindowsPath

import numpy as np
import pandas as pd

from napari_visattn.errors import VisattnError
from napari_visattn.gaze.recording import Recording, spelled

TOGETHER_S = 0.1
"""Stimuli that are logged this close together share the screen."""


class AlignmentNeededError(VisattnError):
    """The files do not say how gaze and video line up. `setting` names what would tell."""

    def __init__(self, message: str, setting: str = "") -> None:
        super().__init__(message)
        self.setting = setting


@dataclass(frozen=True, eq=False)
class Viewing:
    """One subject's trial. `recording` has its lesser tables, and `samples` its rows by time.

    `samples` has the rows time, x, y and, for fixations, duration. `stimulus` is the row of
    `recording.stimuli` that stands for the video, once that is known.
    """

    subject: str
    trial: str
    samples: np.ndarray
    recording: Recording
    stimulus: pd.Series | None = None

    @cached_property
    def shown(self) -> list[str]:
        """The `stem` of each stimulus of the trial."""
        return [stem(name) for name in self.recording.stimuli["name"]]

    def between(self, start_s: float, stop_s: float) -> "Viewing":
        """Return the samples and messages from `start_s` up to `stop_s`."""
        first, stop = np.searchsorted(self.samples[0], [start_s, stop_s])
        frames, messages = (
            table[table.time_s.between(start_s, stop_s, inclusive="left")]
            for table in (self.recording.frames, self.recording.messages)
        )
        recording = replace(self.recording, frames=frames, messages=messages)
        return replace(self, samples=self.samples[:, first:stop], recording=recording)


def split(recording: Recording) -> list[Viewing]:
    """Return a viewing for each subject and trial, in the file's order."""
    table, keys = recording.samples, ["subject", "trial"]
    columns = ["time_s", "x", "y", *["duration_s"] * recording.holds_fixations]
    values = table[columns].to_numpy(np.float64).T
    lesser = {
        name: getattr(recording, name) for name in ("messages", "events", "stimuli", "frames")
    }
    lesser_rows = {name: each.groupby(keys).indices for name, each in lesser.items() if len(each)}
    bare = replace(recording, samples=table.iloc[:0].copy())
    viewings = []
    groups = table.groupby(keys, observed=True).indices
    for (subject, trial), rows in sorted(groups.items(), key=lambda group: group[1][0]):
        rows = rows[np.isfinite(values[0, rows])]
        rows = rows[np.argsort(values[0, rows], kind="stable")]
        own = {
            name: lesser[name].iloc[found.get((subject, trial), found.get((subject, ""), []))]
            for name, found in lesser_rows.items()
        }
        if len(rows):
            viewings.append(Viewing(subject, trial, values.take(rows, 1), replace(bare, **own)))
    return viewings


@lru_cache(maxsize=1024)
def stem(name: str) -> str:
    """Return what identifies a stimulus, whatever its folder, suffix and letter case."""
    path = PureWindowsPath(unicodedata.normalize("NFC", name.strip()))
    return (path.stem if path.suffix[1:2].isalpha() else path.name).casefold()


def choose(viewings: Sequence[Viewing], video: str, trial: str, message: str) -> list[Viewing]:
    """Return the viewings of a video: those of the stated trial, or those that name it."""
    path = viewings[0].recording.path
    if trial:
        stated = [viewing for viewing in viewings if viewing.trial == spelled(trial)]
        chosen = [each for v in stated for each in _showings(v, video) or [_with_sole_stimulus(v)]]
        if chosen := chosen or [each for v in viewings for each in _showings(v, trial)]:
            return chosen
        raise AlignmentNeededError(f"{path} has no trial {trial}: {_listed(viewings)}.", "trial")
    if named := [each for viewing in viewings for each in _showings(viewing, video)]:
        return named
    # Trial 1 is not evidence of 1.mp4, since trials are numbered in the order shown.
    named = [v for v in viewings if stem(v.trial) == stem(video) and not v.trial.isdigit()]
    named = named or _mentioning(viewings, video)
    if not named and message:
        named = [viewing for viewing in viewings if len(messages_with(viewing, message))]
        named = named if _one_each(named) else []
    if not named and (_one_each(viewings) or viewings[0].recording.frame_times_s is not None):
        named = list(viewings)
        _refuse_other_stimulus(named[0], video)
    if not named:
        raise AlignmentNeededError(
            f"{path} does not say which trial showed {video}: set trial ({_listed(viewings)}).",
            "trial",
        )
    return [_with_sole_stimulus(viewing) for viewing in named]


def messages_with(viewing: Viewing, text: str) -> pd.DataFrame:
    """Return the messages that hold `text` as whole words, in any letter case."""
    messages, wanted = viewing.recording.messages, re.escape(unicodedata.normalize("NFC", text))
    pattern = re.compile(rf"(?<![\w-]){wanted}(?![\w-])", re.IGNORECASE)
    return messages[np.array([bool(pattern.search(line)) for line in messages.text.tolist()], bool)]


def _mentioning(viewings: Sequence[Viewing], video: str) -> list[Viewing]:
    """Return the viewings that name the video. "PLAY big dog.mp4" yields to "PLAY dog.mp4"."""
    viewings = [viewing for viewing in viewings if len(viewing.recording.messages)]
    words = [
        min((len(line.split()) for line in messages_with(viewing, video).text), default=np.inf)
        for viewing in viewings
    ]
    fewest = min(words, default=np.inf)
    return [v for v, count in zip(viewings, words, strict=True) if count == fewest < np.inf]


def _refuse_other_stimulus(viewing: Viewing, video: str) -> None:
    if viewing.shown:
        other = viewing.recording.stimuli["name"].iloc[0]
        raise AlignmentNeededError(
            f"{viewing.recording.path} showed {other}, not {video}: if they are the same, "
            f"set trial to {other}.",
            "trial",
        )


def _one_each(viewings: Sequence[Viewing]) -> bool:
    return len({viewing.subject for viewing in viewings}) == len(viewings)


def _listed(viewings: Sequence[Viewing]) -> str:
    trials = list(dict.fromkeys(viewing.trial for viewing in viewings))
    return f"it has {', '.join(trials[:6])}{f' and {len(trials) - 6} more' * (len(trials) > 6)}"


def _with_sole_stimulus(viewing: Viewing) -> Viewing:
    stimuli = viewing.recording.stimuli
    return replace(viewing, stimulus=stimuli.iloc[0]) if len(stimuli) == 1 else viewing


def _showings(viewing: Viewing, name: str) -> list[Viewing]:
    """Cut a trial to each showing of the named stimulus, which lasts until the next appears."""
    stimuli, wanted = viewing.recording.stimuli, stem(name)
    showings: list[Viewing] = []
    shown_s = -np.inf
    for row in (row for row, each in enumerate(viewing.shown) if each == wanted):
        stimulus, starts_s = stimuli.iloc[row], stimuli.start_s.to_numpy()
        if showings and not stimulus.start_s > shown_s + TOGETHER_S:
            continue
        shown_s = stimulus.start_s
        first_s = shown_s - TOGETHER_S if (starts_s < shown_s - TOGETHER_S).any() else -np.inf
        next_s = starts_s[starts_s > shown_s + TOGETHER_S].min(initial=np.inf)
        part = viewing if len(stimuli) == 1 else viewing.between(first_s, next_s)
        showings.append(replace(part, stimulus=stimulus))
    return [showing for showing in showings if showing.samples.size]
