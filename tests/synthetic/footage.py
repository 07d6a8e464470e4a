"""Synthetic footage of any length that costs a decoder what real video does, and studies of it."""

from fractions import Fraction
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import cv2
import numpy as np
import pandas as pd
from skimage.data import astronaut

from tests.synthetic.videos import write_video

RATE, LAP_FRAMES, PAN_PX = 30, 60, 3


def panning(shape, count=LAP_FRAMES):
    """Return frames that pan across a photograph and back, under a sensor's noise."""
    height, width = shape
    scene = cv2.resize(astronaut(), (width + PAN_PX * LAP_FRAMES, height))
    grain = np.random.default_rng(0).integers(0, 6, (height + LAP_FRAMES, width, 3), np.uint8)
    lefts = PAN_PX * np.abs(np.arange(count) % LAP_FRAMES - LAP_FRAMES // 2)
    return [
        cv2.add(scene[:, left : left + width], grain[number * 7 % LAP_FRAMES :][:height])
        for number, left in enumerate(lefts)
    ]


def write_footage(path, shape, frames):
    """Write H.264 at 30 frames a second. Two seconds repeat, so hours take seconds to make."""
    with TemporaryDirectory() as scratch:
        lap = Path(scratch, "lap.mp4")
        options = {"preset": "veryfast", "bf": "0", "crf": "23"}
        return _looped(write_video(lap, panning(shape), rate=RATE, options=options), path, frames)


def _looped(lap, path, frames):
    with av.open(str(lap)) as old, av.open(str(path), "w") as new:
        new.metadata["title"] = Path(path).stem
        stream = new.add_stream_from_template(old.streams.video[0])
        packets = [(bytes(p), p.is_keyframe) for p in old.demux(video=0) if p.size][:LAP_FRAMES]
        for number in range(frames):
            content, is_keyframe = packets[number % len(packets)]
            packet = av.Packet(content)
            packet.pts = packet.dts = number
            packet.time_base, packet.duration = Fraction(1, RATE), 1
            packet.is_keyframe, packet.stream = is_keyframe, stream
            new.mux(packet)
    return path


def write_footage_study(folder, clips, observers, frames, shape=(480, 640), gaze_hz=60):
    """Write `study.csv` for observers whose fixations wander, and return its path.

    The clips show the same footage, under different titles, so that they count as distinct.
    """
    folder.mkdir(parents=True, exist_ok=True)
    lap, random = write_footage(folder / "lap.mp4", shape, LAP_FRAMES), np.random.default_rng(0)
    time_s = np.arange(frames * gaze_hz // RATE) / gaze_hz
    for clip in range(clips):
        _looped(lap, folder / f"clip{clip}.mp4", frames)
        fixations = np.cumsum(random.random((observers, len(time_s))) < 3 / gaze_hz, axis=1)
        places = random.normal(0.5, 0.15, (2, observers, fixations.max() + 1))
        x, y = (
            side * np.take_along_axis(along, fixations, 1) + random.normal(0, 1, fixations.shape)
            for side, along in zip(shape[::-1], places, strict=True)
        )
        subjects = np.repeat([f"s{number}" for number in range(observers)], len(time_s))
        gaze = {"time_s": np.tile(time_s, observers), "x": x.ravel(), "y": y.ravel()}
        table = pd.DataFrame({"subject": subjects} | gaze).round({"time_s": 4, "x": 1, "y": 1})
        table.to_csv(folder / f"clip{clip}.csv", index=False)
    lap.unlink()
    rows = [f"clip{clip}.mp4,clip{clip}.csv\n" for clip in range(clips)]
    (folder / "study.csv").write_text("".join(["video,gaze\n", *rows]))
    return folder / "study.csv"
