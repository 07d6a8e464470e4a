import threading

import numpy as np
import pytest
from qtpy.QtWidgets import QFileDialog

from napari_visattn.features import dinov2
from napari_visattn.progress import finish
from tests.plugins.scenes.driver import Driver
from visattn_plugins.scenes.dock import ScenesDock
from visattn_plugins.scenes.sample import synthetic_lifelog, write_lifelog

SIZE = {"days": 2, "per_day": 60, "shape": (72, 96)}


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    return finish(write_lifelog(tmp_path_factory.mktemp("scenes") / "día <b>", **SIZE))


@pytest.fixture(scope="session")
def places():
    """Where each image of `folder` was taken."""
    return np.array([place for _, place, _ in synthetic_lifelog(**SIZE)])


@pytest.fixture(scope="session")
def _kept_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("kept")


@pytest.fixture
def empty(viewer, monkeypatch, _kept_cache):
    """A person at a small window with the Scenes dock, and nothing open."""
    monkeypatch.setattr(dinov2, "installed", lambda: False)
    monkeypatch.setenv("VISATTN_CACHE", str(_kept_cache))
    viewer.show()
    viewer.window.resize(1366, 768)
    dock = ScenesDock(viewer)
    viewer.window.add_dock_widget(dock, name="Scenes")
    driver = Driver(viewer, dock)
    yield driver
    vars(driver).clear()
    viewer.window.remove_dock_widget("all")
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("visattn")]


@pytest.fixture
def user(empty, folder):
    """The same person, with a small lifelog mapped."""
    empty.dock.open(folder)
    empty.wait()
    return empty


@pytest.fixture
def answer(monkeypatch):
    """Set the path that every file dialog gives."""

    def choose(path):
        monkeypatch.setattr(QFileDialog, "exec", lambda _: True)
        monkeypatch.setattr(QFileDialog, "selectedFiles", lambda _: [str(path)])
        monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(path))
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(path), ""))
        return path

    return choose
