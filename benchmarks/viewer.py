"""Times the viewer in a real window: opening, stepping, tuning, long videos, and its memory.

Run `python -m benchmarks.viewer [--data ../shared/data] [--only PART]`, under `xvfb-run` where
there is no display. Times are by the wall clock, so the machine should be otherwise idle.
"""

import argparse
import gc
import os
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median

import napari
import numpy as np
import psutil
from qtpy.QtCore import QEvent
from qtpy.QtWidgets import QApplication

from benchmarks.video import TWO_HOURS, looped, panning
from napari_visattn.attention.live_model import ModelStages
from napari_visattn.attention.live_stage import Quality
from napari_visattn.attention.model_files import load_model
from napari_visattn.attention.pipeline import predict
from napari_visattn.compute.device import choose_backend
from napari_visattn.gaze.aligned import AlignedGaze, Trace
from napari_visattn.media.opening import open_source
from napari_visattn.progress import finish
from visattn_plugins.attention.sample import sample_study
from visattn_plugins.docks import show_dock
from visattn_plugins.launch import settle

STEPS = 100


def megabytes() -> float:
    return psutil.Process().memory_info().rss / 1e6


def wait(condition: Callable[[], object], since: float) -> float:
    """Run the window until `condition` holds, and return the seconds from `since`."""
    while not condition():
        QApplication.processEvents()
        time.sleep(0.001)
    QApplication.processEvents()
    return time.perf_counter() - since


def has(dock, quality: Quality) -> bool:
    live = dock.maps.live
    block = live and live.blocks_of(dock.session.frame)[-1]
    return bool(block) and block.quality >= quality


def open_timed(dock, video: Path, gaze: list[Path]) -> str:
    session, start = dock.session, time.perf_counter()
    session.open(video, gaze)
    picture = wait(lambda: session.clip and session.clip.path == video.absolute(), start)
    maps = wait(lambda: has(dock, Quality.DRAFT), start)
    return f"picture after {picture:.2f} s, maps after {maps:.2f} s"


def step_ms(viewer) -> float:
    times = []
    for frame in range(STEPS):
        start = time.perf_counter()
        viewer.dims.set_current_step(0, frame)
        QApplication.processEvents()
        times.append(time.perf_counter() - start)
    return 1000 * median(times)


def plain_step_ms(ours, with_points: bool) -> float:
    """Step through a second window, with the visible layers' contents in plain arrays."""
    viewer = napari.Viewer()
    viewer.window.resize(*ours.window.geometry()[2:])
    picture, density = ours.layers[0], ours.layers["gaze density"]
    viewer.add_image(picture.data[:STEPS], interpolation2d="linear", projection_mode="none")
    viewer.add_image(
        density.data[:STEPS], scale=density.scale, interpolation2d="cubic", projection_mode="none"
    )
    for name in ("gaze trails", "gaze") * with_points:
        flat = ours.layers[name].data
        frames = np.arange(STEPS).repeat(len(flat))
        viewer.add_points(np.column_stack([frames, np.tile(flat, (STEPS, 1))]), size=5)
    QApplication.processEvents()
    try:
        return step_ms(viewer)
    finally:
        viewer.close()


def crowd(source, observers: int) -> AlignedGaze:
    """Synthetic random walks at 500 Hz."""
    random, time_s = np.random.default_rng(0), np.arange(0, source.duration_s, 0.002)
    walks = random.normal(0, 2, (observers, 2, len(time_s))).cumsum(axis=2)
    walks += np.reshape(source.shape[::-1], (2, 1)) / 2
    return AlignedGaze([Trace(str(n), time_s, *xy, time_s) for n, xy in enumerate(walks)], source)


def usual(dock, video: Path, gaze: Path) -> None:
    session, viewer, start = dock.session, dock.session.viewer, time.perf_counter()
    opened = open_timed(dock, video, [gaze])
    whole = wait(lambda: session.gaze and dock.maps.live and dock.maps.live.complete, start)
    start = time.perf_counter()
    deque(open_source(video).frames(), maxlen=0)
    decoding = time.perf_counter() - start
    print(f"{video.name}: {opened}, all after {whole:.2f} s (decoding alone: {decoding:.2f} s)")
    session.seek(len(session.source) * 3 // 4)
    settle(viewer)
    for name in (
        "decision.noise",
        "kalman.process_noise",
        "saliency.motion",
        "features.competition_rounds",
    ):
        control, times = dock.model_box.form.controls[name], []
        for turn in range(5):
            start, before = time.perf_counter(), control.value
            control.value = before + (-1) ** turn if isinstance(before, int) else 0.2 + 0.05 * turn
            times.append(wait(lambda: has(dock, Quality.DRAFT), start))
            wait(lambda: has(dock, Quality.WARM), start)
        dock.model_box.form.reset()
        settle(viewer)
        print(f"Changing {name}: redrawn after {1000 * median(times):.0f} ms (target: about 100)")
    for each in (session.gaze, crowd(session.source, 100)):
        session.set_gaze(each)
        settle(viewer)
        ours, plain, bare = step_ms(viewer), *(plain_step_ms(viewer, on) for on in (True, False))
        print(
            f"A step with {len(each.observers)} observers: {ours:.1f} ms; plain arrays "
            f"{plain:.1f} ms; {ours / plain:.2f} times (target: at most 2); "
            f"without their points {bare:.1f} ms"
        )


def large_videos(folder: Path) -> dict[str, Path]:
    short = panning(folder / "short.mp4", (480, 640), 120, "ultrafast")
    return {
        "Two hours": looped(short, folder / "long.mp4", TWO_HOURS),
        "4K": panning(folder / "4k.mp4", (2160, 3840), 90, "ultrafast"),
    }


def large(dock, folder: Path) -> None:
    # In another process, whose memory is not the viewer's.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        videos = pool.submit(large_videos, folder).result()
    for name, video in videos.items():
        opened, start = open_timed(dock, video, []), time.perf_counter()
        dock.session.seek(len(dock.session.source) // 2)
        draft = wait(lambda: has(dock, Quality.DRAFT), start)
        warm, peak = wait(lambda: has(dock, Quality.WARM), start), megabytes()
        while dock.maps.busy and time.perf_counter() < start + 30:
            QApplication.processEvents()
            time.sleep(0.02)
            peak = max(peak, megabytes())
        print(
            f"{name}: {opened}; a jump to the middle shows a draft after {draft:.2f} s and "
            f"warm maps after {warm:.2f} s; at most {peak:.0f} MB in 30 s "
            "(target: seconds, under 1,500 MB)"
        )


def cycles(dock, video: Path, gaze: Path) -> None:
    session, sizes = dock.session, []
    for _ in range(100):
        open_timed(dock, video, [gaze])
        session.viewer.layers.clear()
        wait(lambda: session.source is None, 0)
        QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        sizes.append(megabytes())
    settle(session.viewer)
    left = sum(thread.name.startswith("visattn") for thread in threading.enumerate())
    print(
        f"Opening and closing mid-run: {median(sizes[10:20]):.0f} MB after 15 cycles and "
        f"{median(sizes[-10:]):.0f} MB after 95; {left} threads left (target: flat, and 0)"
    )


def warm_error(videos: list[Path]) -> None:
    cpu = choose_backend("cpu")
    for model in map(load_model, ("fitted", "paper")):
        errors = []
        for source in map(open_source, videos):
            exact = np.concatenate([maps.density for maps in predict(source, model, cpu)])
            for share in (0.7, 0.95):
                last = ModelStages.build(source, model, cpu).stages[-1]
                number = int(share * len(last.frames))
                block = finish(last.fetch(number, Quality.WARM))
                if block.quality is Quality.WARM:
                    gaps = np.abs(block.arrays["density"] - exact[last.span(number)])
                    errors.append(gaps.sum(axis=(1, 2)).max() / 2)
        print(
            f"Density misplaced by a warm start with {model.name}, over {len(errors)} jumps: "
            f"median {median(errors):.2%}, worst {max(errors):.2%}"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--only", choices=("usual", "large", "cycles", "error"))
    options = parser.parse_args()
    real = options.data / "gaze" / "xu2017"
    with tempfile.TemporaryDirectory() as folder:
        os.environ["VISATTN_CACHE"] = folder
        sample = [sample_study().with_name(f"synthetic launch.{end}") for end in ("mp4", "csv")]
        clip = [real / "videos/BQMall.avi", real / "gaze/BQMall.csv"] if real.is_dir() else sample
        viewer = napari.Viewer()
        gc.freeze()  # as `visattn view` does
        viewer.window.resize(1366, 768)
        dock = show_dock(viewer, "Attention")
        parts = {
            "usual": lambda: usual(dock, *clip),
            "large": lambda: large(dock, Path(folder)),
            "cycles": lambda: cycles(dock, *sample),
            "error": lambda: warm_error(sorted(clip[0].parent.glob(f"*{clip[0].suffix}"))[::6]),
        }
        for name in [options.only] if options.only else parts:
            parts[name]()
        viewer.close()


if __name__ == "__main__":
    main()
