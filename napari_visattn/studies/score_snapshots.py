"""Frames of a clip with its gaze and each model's map: the paper's figure 12."""

from contextlib import closing
from dataclasses import dataclass

import cv2
import numpy as np

from napari_visattn.media.resampling import resample
from napari_visattn.studies.clip_scoring import ClipScores
from napari_visattn.studies.drawing import PALETTE, draw_density, draw_dots
from napari_visattn.studies.score_charts import data_address
from napari_visattn.studies.study import Clip

LONGER_SIDE_PX = 300
DOT_SIZE, OPACITY, BLANK = 0.028, 0.85, 60


@dataclass(frozen=True)
class Snapshot:
    """One frame: its time, the picture with gaze, and each model's picture and NSS."""

    time_s: float
    gaze: str
    maps: dict[str, tuple[str, float]]


def snapshots(clip: Clip, scores: ClipScores, models: list[str], pictures: bool) -> list[Snapshot]:
    """Return the clip's snapshots. Without `pictures`, gaze and maps lie on plain grey."""
    scale = LONGER_SIDE_PX / max(scores.shape)
    height, width = (max(1, round(side * scale)) for side in scores.shape)
    frames = [np.full((height, width, 3), BLANK, np.uint8) for _ in scores.dots]
    if pictures:
        with closing(clip.open_source()) as source:
            frames = [resample(source.frame(n), (height, width)) for n in scores.dots]
    found = []
    for number, (frame, (index, dots)) in enumerate(zip(frames, scores.dots.items(), strict=True)):
        with_gaze, dimmed = frame.copy(), frame // 2
        colours = np.broadcast_to(PALETTE[3], (len(dots), 3))
        draw_dots(with_gaze, np.column_stack([dots.x, dots.y]) * scale, colours, DOT_SIZE)
        maps = {
            model: (
                _jpeg(draw_density(dimmed, scores.models[model].snapshots[number] / 255, OPACITY)),
                float(scores.models[model].by_frame[index, 0]),
            )
            for model in models
        }
        found.append(Snapshot(float(scores.times_s[index]), _jpeg(with_gaze), maps))
    return found


def _jpeg(picture: np.ndarray) -> str:
    _, encoded = cv2.imencode(".jpg", picture[..., ::-1], (cv2.IMWRITE_JPEG_QUALITY, 82))
    return data_address(encoded.tobytes(), "jpeg")
