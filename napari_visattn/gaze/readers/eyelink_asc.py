"""EyeLink ASC, the text that SR Research's edf2asc writes."""

import codecs
import re
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from napari_visattn.errors import VisattnError
from napari_visattn.gaze.readers.eyelink_messages import Log, screen_of
from napari_visattn.gaze.readers.request import Request
from napari_visattn.gaze.readers.samples import sample_table
from napari_visattn.gaze.recording import Recording, side_table
from napari_visattn.tables.text import HEAD_BYTES, decode

_SIGNATURE = re.compile(rb"(?:START\s+[\d.]+\s+(?:LEFT|RIGHT)|\*\* CONVERTED FROM |\*\* TYPE: EDF)")
_KINDS = {b"EFIX": "fixation", b"ESACC": "saccade", b"EBLINK": "blink"}
_UNITS = {b"HREF": "head-referenced (HREF)", b"PUPIL": "raw pupil (PUPIL)"}
_SHORTEST_SAMPLE = len(b"0 . . 0\n")


@dataclass
class _Lines:
    """What the lines between the samples have said so far. Times are in milliseconds."""

    request: Request
    eyes: int = 0
    interval: float = 0.0
    event_units: bytes = b"GAZE"
    blocks: list[list[float]] = field(default_factory=list)
    messages: list[tuple[float, bytes]] = field(default_factory=list)
    events: list[tuple[str, bytes, float, float, float, float]] = field(default_factory=list)
    resolutions: list[float] = field(default_factory=list)

    def take(self, line: bytes) -> None:
        match line.split():
            case [b"MSG", time, *words]:
                self.messages.append((_number(time), b" ".join(words)))
            case [word, eye, start, end, _, *rest] if word in _KINDS:
                on_screen = word == b"EFIX" and self.event_units == b"GAZE"
                x, y = map(_number, rest[:2]) if on_screen else (np.nan, np.nan)
                span = _number(start), _number(end) + self.interval
                self.events.append((_KINDS[word], eye, *span, x, y))
            case [b"START", time, *words]:
                self.blocks.append([_number(time), np.inf])
                self.eyes = _eyes(words) if b"SAMPLES" in words else 0
            case [b"SAMPLES" | b"EVENTS" as what, units, *words]:
                self._declare(what, units, words)
            case [b"END", time, *words] if self.blocks:
                self.blocks[-1][1], self.eyes = _number(time), 0
                if b"RES" in words[:-1]:
                    self.resolutions.append(_number(words[words.index(b"RES") + 1]))
            case [b"PRESCALER", scale] if _number(scale) != 1:
                raise VisattnError(f"{self.request.path} is prescaled: convert it with edf2asc.")
            case [time, _, _, _, *_] if self.eyes and time.isdigit() and b"\t" in line:
                raise ValueError("a damaged sample")

    def _declare(self, what: bytes, units: bytes, words: list[bytes]) -> None:
        if b"RATE" in words[:-1]:
            self.interval = 1000 / max(_number(words[words.index(b"RATE") + 1]), 1)
        if what == b"EVENTS":
            self.event_units = units
        else:
            self.eyes = _eyes(words) or self.eyes
            _require_gaze(self.request, units)


def _number(word: bytes) -> float:
    value = np.nan if word == b"." else float(word.replace(b",", b"."))
    return value if abs(value) != 1e8 and abs(value) < 1e12 else np.nan


def _eyes(words: list[bytes]) -> int:
    return (b"LEFT" in words) + (b"RIGHT" in words)


def _require_gaze(request: Request, units: bytes) -> None:
    if units in _UNITS:
        raise VisattnError(
            f"{request.path} holds {_UNITS[units]} units, not screen pixels: "
            "open its EDF file, or convert that again with edf2asc -sg."
        )


def read(request: Request) -> Recording | None:
    """Read an ASC file: its samples, or its fixations if it has no samples."""
    wide = request.data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    data = request.file.data if wide else request.data.removeprefix(codecs.BOM_UTF8)
    return parse(request, data, "EyeLink ASC") if _SIGNATURE.search(data, 0, HEAD_BYTES) else None


def parse(request: Request, data: bytes, format: str) -> Recording:
    """Return the recording in ASC text."""
    (time, x, y), lines = _scan(request, data)
    texts = decode(request.path, b"\n".join([b"-", *(text for _, text in lines.messages)]))
    times = [time for time, _ in lines.messages]
    log = Log(times, texts.data.decode().split("\n")[1:], lines.blocks)
    screen = screen_of(log.texts)
    events = pd.DataFrame(lines.events, columns=["kind", "eye", "start", "end", "x", "y"])
    events = _one_eye(events.assign(trial=log.trial_at(events["start"].to_numpy(float))))
    events["x"], events["y"] = screen.from_corner(events["x"], events["y"])
    events = events.assign(start_s=events["start"] / 1000, end_s=events["end"] / 1000)
    if len(time):
        trial = log.trial_at(time)
        samples = sample_table(request, time / 1000, *screen.from_corner(x, y), trial=trial)
    else:
        _require_gaze(request, lines.event_units)
        fixed = events[events["kind"] == "fixation"]
        samples = sample_table(
            request,
            *(fixed[name].astype(float) for name in ("start_s", "x", "y")),
            trial=fixed["trial"],
            duration_s=(fixed["end"] - fixed["start"]) / 1000,
        )
    subject = samples["subject"].iloc[0]
    resolutions = [value for value in lines.resolutions if value > 0]
    size = request.size or screen.size
    return Recording(
        request.path,
        format,
        samples,
        "screen",
        size,
        float(np.median(resolutions)) if resolutions else None,
        messages=side_table("messages", log.messages.assign(subject=subject)),
        events=side_table("events", events.assign(subject=subject)),
        stimuli=side_table("stimuli", log.stimuli(size).assign(subject=subject)),
        frames=side_table("frames", log.frames().assign(subject=subject)),
    )


def _scan(request: Request, data: bytes) -> tuple[np.ndarray, _Lines]:
    from napari_visattn.gaze.readers.asc_scan import scan

    text, lines = np.frombuffer(data, np.uint8), _Lines(request)
    # Only the pages that are written take memory.
    samples = np.empty((3, len(data) // _SHORTEST_SAMPLE + 1))
    end, count = -1, 0
    while end < len(data):
        start, end, count = scan(text, end + 1, lines.eyes, samples, count)
        try:
            lines.take(data[start:end])
        except ValueError as error:
            if end < len(data):  # A recording that was cut short ends in part of a line.
                number = data.count(b"\n", 0, start) + 1
                raise VisattnError(f"{request.path}, line {number} is damaged.") from error
    return samples[:, :count], lines


def _one_eye(events: pd.DataFrame) -> pd.DataFrame:
    """Keep, in each trial, the events of the eye that was in fixation for longer."""
    held = (events["end"] - events["start"]).where(events["kind"] == "fixation", 0).astype(float)
    lead = held.where(events["eye"] == b"L", -held)
    left = lead.groupby(events["trial"], observed=True).transform("sum") > 0
    return events[(events["eye"] == b"L") == left].sort_values("start", kind="stable")
