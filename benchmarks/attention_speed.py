"""`visattn predict` against decoding the same file to RGB, side by side in one run."""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import av

import napari_visattn as va
from napari_visattn.features import dinov2

TARGETS = {"fitted": 3.5, "paper": 6, "deep": 25}
REPEATS = 5


def reencode(source: Path, target: Path) -> int:
    """Write 640×480 H.264 at CRF 23, and return the number of frames."""
    with av.open(source) as original, av.open(target, "w") as copy:
        stream = copy.add_stream("libx264", original.streams.video[0].average_rate, {"crf": "23"})
        stream.width, stream.height = 640, 480
        for frame in original.decode(video=0):
            planes = frame.reformat(640, 480, "yuv420p").to_ndarray()
            copy.mux(stream.encode(av.VideoFrame.from_ndarray(planes, "yuv420p")))
        copy.mux(stream.encode(None))
        return original.streams.video[0].frames


def decode(path: Path) -> None:
    with av.open(path) as container:
        container.streams.video[0].thread_count = 1
        for frame in container.decode(video=0):
            frame.to_ndarray(format="rgb24", threads=1)


def best_s(runs: list[Callable[[], object]], repeats: int) -> list[float]:
    """Take turns, so that a busy moment cannot favour one of them."""
    times: list[list[float]] = [[] for _ in runs]
    for _ in range(repeats):
        for run, own in zip(runs, times, strict=True):
            start = time.perf_counter()
            run()
            own.append(time.perf_counter() - start)
    return [min(own) for own in times]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", default=[*TARGETS][: 2 + dinov2.installed()])
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--clip", default="BQMall")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        video, output = Path(folder, "clip.mp4"), Path(folder, "out.npy")
        frames = reencode(
            options.data / "gaze" / "xu2017" / "videos" / f"{options.clip}.avi", video
        )
        for model in options.models:
            run = partial(va.write_prediction, video, output, model, device="cpu")
            runs = [partial(decode, video), partial(run, threads=1), partial(run, threads=2)]
            floor, one, two = best_s(runs, 2 if model == "deep" else REPEATS)
            print(
                f"{model}: {1e3 * one / frames:.2f} ms a frame, {one / floor:.1f} times decoding's "
                f"{1e3 * floor / frames:.2f} (target {TARGETS[model]}); "
                f"two threads are {one / two:.2f} times as fast (target 1.6)"
            )
