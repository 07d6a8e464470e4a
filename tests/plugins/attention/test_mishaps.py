import gc
import threading
import weakref

import numpy as np
import pytest

from napari_visattn.attention.pipeline import predict
from tests.synthetic.videos import write_video
from visattn_plugins.docks import show_dock


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    return write_video(tmp_path_factory.mktemp("long") / "long.mp4", 1500)


@pytest.fixture
def running(session, dock, long_video, qtbot):
    """The dock in the middle of a run."""
    session.open(long_video)
    qtbot.waitUntil(lambda: dock.maps.read("density", 0) is not None, timeout=60_000)
    assert dock.maps.busy
    return dock


def our_threads():
    return [thread for thread in threading.enumerate() if thread.name.startswith("visattn")]


def test_deleting_the_picture_ends_the_run_and_takes_our_layers(viewer, session, running, qtbot):
    viewer.layers.remove("long")
    qtbot.waitUntil(lambda: not our_threads() and not viewer.layers, timeout=60_000)
    assert session.source is None
    assert running.inputs.details.text().startswith("Drop a video")


def test_deleting_a_map_leaves_the_run_and_run_brings_it_back(viewer, session, running, qtbot):
    viewer.layers.remove("gaze density")
    session.seek(700)
    qtbot.waitUntil(lambda: running.maps.read("density", 700) is not None, timeout=60_000)
    running.maps.cancel_button.click()
    qtbot.waitUntil(lambda: not our_threads(), timeout=60_000)
    session.seek(1400)
    assert not running.maps.busy
    running.run_button.click()
    density = viewer.layers["gaze density"]
    qtbot.waitUntil(lambda: bool(np.isfinite(density.data[1400]).all()), timeout=60_000)


def test_closing_the_dock_ends_the_run_and_reopening_resumes(viewer, session, running, qtbot):
    viewer.window.remove_dock_widget(running)
    assert not our_threads()
    session.seek(900)
    show_dock(viewer, "Attention")
    density = viewer.layers["gaze density"]
    qtbot.waitUntil(lambda: bool(np.isfinite(density.data[900]).all()), timeout=60_000)


def test_closing_the_window_ends_the_run(make_napari_viewer, long_video, qtbot):
    viewer = make_napari_viewer()
    dock = show_dock(viewer, "Attention")
    dock.session.open(long_video)
    qtbot.waitUntil(lambda: dock.maps.read("density", 0) is not None, timeout=60_000)
    show_dock(viewer, "Timeline").play_button.click()
    viewer.close()
    qtbot.waitUntil(lambda: not our_threads(), timeout=60_000)
    assert not dock.maps.live or not dock.maps.live.complete


def test_another_video_and_wild_dragging(viewer, session, running, files, settle, qtbot, cpu):
    random = np.random.default_rng(0)
    for step in range(40):
        viewer.dims.set_current_step(0, int(random.integers(viewer.dims.nsteps[0])))
        running.model_box.form.controls["kalman.process_noise"].value = 0.01 * (1 + step % 7)
        if step == 20:
            session.open(files / "one.mp4", [files / "one.csv"])
        qtbot.wait(step % 3)
    settle(viewer)
    fresh = np.concatenate([maps.density for maps in predict(session.source, session.model, cpu)])
    assert fresh.shape[0] == 30
    assert np.abs(np.asarray(viewer.layers["gaze density"].data) - fresh).max() < 1e-4
    assert not our_threads()


def test_nothing_of_a_closed_video_is_kept(viewer, session, dock, files, settle, qtbot):
    gone = []
    for _ in range(2):
        session.open(files / "three.mp4", [files / "three.csv"])
        settle(viewer)
        gone += map(weakref.ref, (session.source, session.gaze, dock.maps.live, *viewer.layers))
        viewer.layers.clear()
        qtbot.waitUntil(lambda: session.source is None)

    def all_gone():
        gc.collect()
        assert not [kept() for kept in gone if kept() is not None]

    qtbot.waitUntil(all_gone, timeout=60_000)


def test_black_one_frame_tiny_and_portrait_videos(viewer, session, tmp_path, settle):
    for count, shape in (1, (32, 32)), (9, (2, 2)), (10, (96, 16)):
        black = [np.zeros((*shape, 3), np.uint8)] * count
        session.open(write_video(tmp_path / f"{count}.mp4", black))
        settle(viewer)
        assert np.asarray(viewer.layers["gaze density"].data).sum() == pytest.approx(
            count, abs=0.01
        )
