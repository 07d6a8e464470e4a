"""Time the scenes browser in a real window, on a synthetic lifelog of two weeks.

Run `python -m benchmarks.browser`, under `xvfb-run` where there is no display. Each action is sent
as a mouse or key event, and timed until the window has painted its answer.
"""

import argparse
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import cv2
import napari
import numpy as np
from qtpy.QtWidgets import QApplication

from napari_visattn.media.collection import open_collection
from napari_visattn.media.stills import list_images
from napari_visattn.progress import finish
from tests.plugins.scenes.driver import Driver
from visattn_plugins.scenes.opening import open_scenes
from visattn_plugins.scenes.sample import PHOTOGRAPHS, write_lifelog

DAYS = 14
SHAPE = (96, 128)
REPEATS = 15


def timed(action: Callable[[], object]) -> np.ndarray:
    """Return the seconds that pass, and those that this thread spends computing."""
    start = np.array([time.perf_counter(), time.thread_time()])
    action()
    return np.array([time.perf_counter(), time.thread_time()]) - start


def report(name: str, seconds: list[np.ndarray], against: str = "") -> None:
    wall, own = 1000 * np.array(seconds).T
    figures = f"{np.median(wall):9.0f} {wall.max():9.0f} {np.median(own):9.0f}"
    print(f"{name:44}{figures}   {against}", flush=True)


def time_opening(folder: Path) -> None:
    paths = [str(folder / name) for name in list_images(folder)]
    floor = timed(lambda: [cv2.imread(path) is None for path in paths[::10]])[0] * 10
    opening = [timed(lambda: finish(open_collection(folder))) for _ in range(2)]
    report("Open the folder", opening[:1], f"floor: cv2.imread of each, one thread, {floor:.1f} s")
    report("Open it again", opening[1:])


def time_browsing(user: Driver) -> None:
    gallery, timeline = user.space.gallery, user.space.days.timeline
    images = np.random.default_rng(0).choice(len(user.lifelog.collection), REPEATS)
    report("Floor: napari redraws its canvas", [timed(user.canvas.repaint) for _ in images])

    def fill(click: Callable[[], object]) -> None:
        click()
        user.wait(lambda: not gallery.tiles.busy)

    def repeat(action: Callable[[int], object]) -> list[np.ndarray]:
        seconds = []
        for image in images.tolist():
            seconds.append(timed(lambda image=image: action(image)))
            user.wait()
        return seconds

    def on_map(image: int) -> None:
        user.click(user.canvas, user.on_map(user.lifelog.atlases[0].centres[image]))

    def on_timeline(image: int) -> None:
        timeline.reveal(image)
        user.click(timeline.viewport(), timeline.point_of(image))

    report("Click on the map to a filled gallery", repeat(on_map), "target: about 100 ms")
    images = (images + 500) % len(user.lifelog.collection)
    report("  until every thumbnail is sharp", repeat(lambda at: fill(lambda: on_map(at))))
    report("Click on the timeline to a filled gallery", repeat(on_timeline))
    report("Show all images", [timed(lambda: user.click(user.space.gallery_box.all_button))])
    bar = gallery.verticalScrollBar()

    def scroll(pixels: int) -> None:
        bar.setValue(bar.value() + pixels)
        QApplication.processEvents()

    for name, pixels in (("by the wheel", 60), ("end to end", bar.maximum() // 200)):
        frames = [timed(lambda pixels=pixels: scroll(pixels)) for _ in range(200)]
        report(f"A frame of scrolling {name}", frames, "target: 17 ms, which is 60 a second")


def time_labelling(user: Driver) -> None:
    lifelog = user.lifelog
    user.create_classes(*PHOTOGRAPHS)
    for share in (0, 0.9):
        if share:
            for name, images in zip(
                PHOTOGRAPHS,
                np.array_split(np.arange(share * len(lifelog.labels), dtype=int), 8),
                strict=True,
            ):
                lifelog.labelling.label(images, name)
            lifelog.reload()
        user.wait()
        user.click(user.space.label.tasks["Suggest"])
        user.wait()
        presses, waits = [], []
        for key in "1234567812345":
            presses.append(timed(lambda key=key: user.press(key)))
            if len(presses) > 8:
                waits.append(presses[-1] + timed(lambda: user.wait(lambda: _is_fresh(lifelog))))
        report(f"A number key, {share:.0%} labelled", presses, "target: at once")
        report("  until the predictions follow", waits[1:], "target: 2,000 ms")


def _is_fresh(lifelog) -> bool:
    return lifelog.predictions.revision == lifelog.store.revision


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--images", type=int, default=43_000)
    parser.add_argument("--keep", type=Path, help="keep the images and the cache in this folder")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = options.keep or Path(scratch)
        os.environ.update(VISATTN_CACHE=str(root / "cache"), VISATTN_DATA=scratch)
        folder = root / f"{options.images}"
        if not folder.exists():
            finish(write_lifelog(folder, DAYS, -(-options.images // DAYS), SHAPE))
        print(f"{'Milliseconds':44}{'median':>9} {'worst':>9} {'own CPU':>9}")
        time_opening(folder)
        viewer = napari.Viewer()
        viewer.window.resize(1366, 768)
        user = Driver(viewer, open_scenes(viewer, folder))
        report("Learn the map and compare the images", [timed(lambda: user.wait(timeout_s=3600))])
        time_browsing(user)
        time_labelling(user)
        viewer.close()


if __name__ == "__main__":
    main()
