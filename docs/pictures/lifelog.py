"""Make lifelog.png from the synthetic sample: `xvfb-run python -m docs.pictures.lifelog`."""

import os
import tempfile
from pathlib import Path

import napari

from visattn_plugins.launch import settle
from visattn_plugins.scenes import tasks
from visattn_plugins.scenes.opening import open_sample
from visattn_plugins.scenes.sample import PHOTOGRAPHS, SAMPLE_SIZE, synthetic_lifelog

LABELLED_EPISODES = 17


def main() -> None:
    """Label the first episodes with their true places, and photograph the window."""
    places = [place for _, place, _ in synthetic_lifelog(*SAMPLE_SIZE)]
    viewer = napari.Viewer(title="napari-visattn")
    viewer.window.resize(1440, 860)
    dock = open_sample(viewer)
    settle(viewer)
    assert dock.workspace is not None
    lifelog = dock.workspace.lifelog
    dock.workspace.go_to("Label")
    for place in PHOTOGRAPHS:
        lifelog.store.create_class(place)
    tasks.show_next_episode(lifelog)
    for _ in range(LABELLED_EPISODES):
        lifelog.label(places[lifelog.page.images[0]])
    lifelog.show_all()
    dock.workspace.gallery.scrollTo(
        dock.workspace.gallery.model().index(int((lifelog.labels >= 0).sum()) + 11)
    )
    viewer.reset_view()
    settle(viewer)
    viewer.screenshot(str(Path(__file__).with_suffix(".png")), canvas_only=False, flash=False)
    viewer.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as labels:
        os.environ["VISATTN_DATA"] = labels
        main()
