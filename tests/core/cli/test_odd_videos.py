"""Videos that hold next to nothing give finite results from every command on attention."""

import numpy as np
import pandas as pd
import pytest

import napari_visattn as va
from tests.synthetic.videos import numbered, write_video

ODD = {
    "black": [np.zeros((48, 64, 3), np.uint8)] * 4,
    "constant": [np.full((48, 64, 3), 200, np.uint8)] * 4,
    "one-frame": [numbered(0)],
    "tiny": [numbered(n, (2, 2)) for n in range(4)],
    "portrait": [numbered(n, (96, 32)) for n in range(4)],
    "sliver": [numbered(n, (2, 600)) for n in range(4)],
}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd")
    for name, pictures in ODD.items():
        write_video(folder / f"{name}.mp4", pictures)
    gaze = {"subject": ["a", "a", "b", "b"], "time_s": [0, 0.1] * 2, "x": 1.0, "y": [0.5, 1] * 2}
    pd.DataFrame(gaze).to_csv(folder / "gaze.csv", index=False)
    table = pd.DataFrame({"video": [f"{name}.mp4" for name in ODD], "gaze": "gaze.csv"})
    table.to_csv(folder / "study.csv", index=False)
    return folder / "study.csv"


@pytest.mark.parametrize("model", ["fitted", "paper"])
@pytest.mark.parametrize("name", ODD)
def test_predictions_and_scanpaths(study, name, model):
    video = study.with_name(f"{name}.mp4")
    np.testing.assert_allclose(va.predict(video, model).density.sum(axis=(1, 2)), 1, atol=1e-4)
    assert np.isfinite(va.simulate_gaze(video, model, 2)[["x", "y"]]).all(axis=None)


def test_scores_and_their_report(study, tmp_path):
    scores = va.score(study, output=tmp_path)
    assert scores.problems.empty
    assert np.isfinite(scores.by_clip[["nss", "ig", "auc", "sauc"]]).all(axis=None)
    assert ">nan" not in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize("model", ["fitted", "paper"])
def test_a_fit(study, tmp_path, model):
    fit = va.fit(study, model, tmp_path / "a.json", settings=va.FitSettings(folds=2, steps=3))
    assert len(fit.held_back) == len(ODD)
    assert va.load_model(tmp_path / "a.json") == fit.model  # loading refuses NaN
