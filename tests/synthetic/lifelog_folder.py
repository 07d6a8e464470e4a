"""A synthetic wearable camera's folder of JPEGs, quick enough to make by the hundred thousand."""

from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from tests.synthetic.scenes import index_map

PLACES = 24
IMAGES_A_DAY = 3072  # 43,000 in two weeks
FIRST_MORNING = datetime(2024, 5, 6, 6, 30)
INTERVAL = timedelta(seconds=20)
VISITS_A_DAY = 50
SHAPE = (96, 128)


def write_lifelog_folder(folder: Path, count: int) -> dict[str, str]:
    """Write `count` images, in a folder a day and named by their time. Return each one's place.

    A smaller folder is the start of a larger one. Days that are there already are kept.
    """
    places = {}
    for day, done in enumerate(range(0, count, IMAGES_A_DAY)):
        visited, morning = _route(day)[: count - done], FIRST_MORNING + timedelta(days=day)
        times = (morning + step * INTERVAL for step in range(len(visited)))
        names = [f"{morning:%Y-%m-%d}/{time:%Y%m%d_%H%M%S}.jpg" for time in times]
        places |= {name: f"place {place}" for name, place in zip(names, visited, strict=True)}
        if not (folder / names[-1]).exists():
            (folder / names[0]).parent.mkdir(parents=True, exist_ok=True)
            for name, view in zip(names, _views(day, visited), strict=True):
                (folder / name).write_bytes(
                    cv2.imencode(".jpg", view, [cv2.IMWRITE_JPEG_QUALITY, 80])[1]
                )
    return places


def _route(day: int) -> np.ndarray:
    """Return the place of each of a day's images. Some places are far commoner than others."""
    random, odds = np.random.default_rng([0, day]), 1 / np.arange(1, PLACES + 1)
    stays = random.multinomial(IMAGES_A_DAY, random.dirichlet(np.full(VISITS_A_DAY, 2)))
    return np.repeat(random.choice(PLACES, VISITS_A_DAY, p=odds / odds.sum()), stays)


def _views(day: int, visited: np.ndarray):
    """Yield what the camera sees: its heading wanders, and each visit has its own light."""
    random, last = np.random.default_rng([1, day]), None
    for place in visited:
        if place != last:
            light = random.uniform(0.7, 1.1) * random.uniform(0.92, 1.08, 3)
            scene = cv2.transform(_scene(place), np.diag(light))
            heading, last = random.uniform(0, 1, 2), place
        heading = 1 - np.abs(1 - np.abs(heading + random.normal(0, 0.12, 2)))
        top, left = (heading * SHAPE).astype(int)
        yield scene[top : top + SHAPE[0], left : left + SHAPE[1]]


@cache
def _scene(place: int) -> np.ndarray:
    """Return a place, twice an image's height and width: blobs of five colours, with some grain."""
    world, size = np.random.default_rng([2, place]), (2 * SHAPE[0], 2 * SHAPE[1])
    blobs = index_map(size, 5, world, SHAPE[0] / world.uniform(5, 12))
    grain = cv2.GaussianBlur(world.normal(0, 25, size), (0, 0), 1.5)[..., None]
    return np.clip(world.uniform(20, 235, (5, 3))[blobs] + grain, 0, 255).astype(np.uint8)
