"""Synthetic search displays, in each of which one item differs from all the others.

People look at such an item first (Treisman and Gelade 1980), but natural video hardly ever shows
one, so a readout that learned from video alone would not.
"""

import colorsys

import cv2
import numpy as np

from napari_visattn.attention.examples import Excerpt
from napari_visattn.attention.model import AttentionModel
from napari_visattn.attention.pipeline import Pipeline
from napari_visattn.compute.backend import Backend
from napari_visattn.media.arrays import ArraySource

KINDS = ("colour", "colour", "colour", "orientation", "orientation", "motion", "flicker")
MOVING_FRAMES = 5
SIZES = ((640, 480), (640, 368), (640, 640))  # width and height


def _colour(hue: float, random: np.random.Generator) -> list[float]:
    rgb = colorsys.hsv_to_rgb(hue % 1, random.uniform(0.7, 1), random.uniform(0.7, 1))
    return [255 * part for part in rgb]


def _display(kind: str, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return (frames, height, width, 3) pictures, and the odd item's x and y as fractions."""
    size = np.array(SIZES[random.integers(len(SIZES))])
    spacing = random.uniform(60, 130)
    counts = (size * random.uniform(0.8, 1) // spacing).astype(int)
    cells = np.indices(counts).reshape(2, -1).T - (counts - 1) / 2
    places = size / 2 + spacing * (
        cells + random.uniform(-0.12, 0.12, cells.shape) * random.random()
    )
    odd = random.integers(len(places))
    ground = random.choice([0, 30, 90, 128, 255])
    hue, is_bar = random.integers(6) / 6, kind == "orientation" or random.random() < 0.3
    is_grey = kind != "colour" and random.random() < 0.7
    usual = [0.0 if ground > 200 else 255.0] * 3 if is_grey else _colour(hue, random)
    colours, angles = [usual] * len(places), np.full(len(places), 90.0 * random.integers(2))
    if kind == "colour":
        colours[odd] = _colour(hue + random.integers(2, 5) / 6, random)
    if kind == "orientation":
        angles[odd] += random.choice([45, 90, 135])
    length = spacing * random.uniform(0.25, 0.6)
    axes = length, length * (random.uniform(0.15, 0.3) if is_bar else 1)
    is_round, velocity = not is_bar and random.random() < 0.6, random.normal(0, 2.5, 2)
    frames = MOVING_FRAMES if kind in ("motion", "flicker") else 1
    pictures = np.full((frames, *size[::-1], 3), ground, np.uint8)
    for frame, picture in enumerate(pictures):
        places[odd] += velocity * (kind == "motion")
        for item, (place, colour, angle) in enumerate(zip(places, colours, angles, strict=True)):
            box = tuple(place), axes, angle
            if kind == "flicker" and item == odd and frame % 2:
                continue
            if is_round:
                cv2.ellipse(picture, box, colour, cv2.FILLED)
            else:
                cv2.fillConvexPoly(picture, np.rint(cv2.boxPoints(box)).astype(np.int32), colour)
    return pictures, np.clip(places[odd] / size, 0, 0.999)


def search_examples(
    count: int, model: AttentionModel, backend: Backend, seed: int
) -> list[Excerpt]:
    """Return the last frame of each of `count` displays, with one look at its odd item."""
    random, excerpts = np.random.default_rng(seed), []
    for number in range(count):
        pictures, (x, y) = _display(KINDS[number % len(KINDS)], random)
        pipeline = Pipeline(model, ArraySource(pictures, 30), backend)
        *_, (_, channels) = pipeline.channels()
        looks = np.zeros((1, *pipeline.grid), np.float32)
        looks[0, int(y * pipeline.grid[0]), int(x * pipeline.grid[1])] = 1
        last = backend.download(channels)[-1][:, None].astype(np.float16)
        excerpts.append(Excerpt(np.zeros(1), last, looks))
    return excerpts
