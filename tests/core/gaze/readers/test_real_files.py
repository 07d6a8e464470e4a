"""Files from real trackers, against values that a separate script took from them."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from napari_visattn.errors import VisattnError
from napari_visattn.gaze.readers.detect import read_gaze
from napari_visattn.gaze.readers.frame_times import read_frame_times

PER_SECOND = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}
FOLDERS = """bids derived eyelink_asc eyelink_dataviewer eyelink_edf gazecom gazepoint
jspsych_webgazer pupil_cloud pupil_core pupil_neon_native smi tobii_eprime tobii_glasses2
tobii_prolab tobii_sdk tobii_studio"""


@pytest.fixture(scope="module")
def trackers(shared_data):
    return shared_data / "trackers"


@pytest.fixture(scope="module")
def expected(trackers):
    return json.loads((trackers / "expected.json").read_text(encoding="utf-8"))


def check_table(table, entry):
    """Compare the command's table, made with --size 1000x500, with an entry in the file's units."""
    if "fraction" in entry["coordinates"]:
        table = table.assign(x=table.x / 1000, y=table.y / 500)
    if "BOTTOM" in entry["coordinates"]:
        table = table.assign(y=1 - table.y)
    valid, ticks = table.dropna(subset="x"), PER_SECOND[entry["time_unit"]]
    assert (len(table), len(valid)) == (entry["samples"], entry["valid"])
    assert ("duration_s" in table) == (entry["kind"] == "fixations")
    ends_s = np.array([entry["t_first"], entry["t_last"]]) / ticks
    np.testing.assert_allclose(table.time_s.iloc[[0, -1]], ends_s, rtol=0, atol=1e-6)
    assert (table.time_s.diff() < 0).sum() == entry["backward_steps"]
    if len(valid):
        close = 0.06 if "tolerance" in entry["derived_by"] else 1e-5
        first = np.array(entry["first_valid"]) / [ticks, 1, 1]
        np.testing.assert_allclose(valid.time_s[: len(first)], first[:, 0], rtol=0, atol=1e-6)
        np.testing.assert_allclose(valid[["x", "y"]][: len(first)], first[:, 1:], atol=close)
        np.testing.assert_allclose(valid[["x", "y"]].mean(), entry["mean_valid_xy"], atol=close)


@pytest.mark.parametrize("folder", FOLDERS.split())
def test_every_file_gives_its_expected_values(folder, trackers, expected, visattn, tmp_path):
    if folder == "eyelink_edf":
        pytest.importorskip("eyelinkio")
    entries = {name: entry for name, entry in expected.items() if name.startswith(f"{folder}/")}
    assert entries
    for name, entry in entries.items():
        if entry["kind"] == "frame_times":
            times_s, ticks = read_frame_times(trackers / name), PER_SECOND[entry["time_unit"]]
            assert len(times_s) == entry["frames"]
            assert times_s[-1] == pytest.approx(entry["t_last"] / ticks, abs=1e-6, rel=0)
            continue
        size = ["--size", "1000x500"] * ("fraction" in entry["coordinates"])
        status, _, error = visattn("gaze", trackers / name, *size, "-o", tmp_path / "out.csv")
        if "HREF" in entry["coordinates"]:
            assert status == 1 and "HREF" in error
        else:
            assert (status, error) == (0, "")
            check_table(pd.read_csv(tmp_path / "out.csv"), entry)


def test_no_folder_is_left_unchecked(expected):
    assert {name.split("/")[0] for name in expected} == set(FOLDERS.split())


@pytest.mark.parametrize(
    "name", ["derived/vframe_injected.asc", "eyelink_asc/video_frames_excerpt.asc"]
)
def test_frame_messages(name, trackers, expected):
    recording, entry = read_gaze(trackers / name), expected[name]
    found = np.column_stack([recording.frames.frame, recording.frames.time_s * 1000])
    np.testing.assert_allclose(found, entry["frame0based_onset_ms"], rtol=0, atol=1e-6)
    (stimulus,) = recording.stimuli.itertuples()
    assert stimulus.name == entry.get("video", "../my clips/a.mp4")
    assert {stimulus.trial} == set(recording.samples.trial) == set(recording.frames.trial)
    if "video_top_left" in entry:
        assert [stimulus.left, stimulus.top] == entry["video_top_left"]


@pytest.mark.parametrize("name", ["tobii_studio/rec01.tsv", "tobii_studio/rec04_two_stimuli.tsv"])
def test_studio_places_its_media(name, trackers, expected):
    recording = read_gaze(trackers / name)
    for media, entry in expected[name]["media"].items():
        stimulus = recording.stimuli.set_index("name").loc[media]
        assert stimulus[["left", "top", "width", "height"]].tolist() == entry["rect_xywh"]
        own = recording.samples[recording.samples.trial == stimulus.trial]
        assert (len(own), own.time_s.iloc[0]) == (entry["samples"], entry["t_first"] / 1000)


@pytest.mark.parametrize(
    ("name", "size", "trials"),
    [
        ("eyelink_asc/mono500.asc", (1024, 768), 4),
        ("eyelink_asc/pm_binocular.asc", (1920, 1080), 1),
        ("eyelink_asc/events_only.asc", (1280, 800), 2),
        ("eyelink_dataviewer/fixation_report_v1.xls", None, 139),
        ("derived/studio_semicolon_cp1252_title.csv", (1280, 1024), 2),
        ("smi/idf_converter_samples.txt", (1024, 768), 1),
        ("jspsych_webgazer/antisaccade.csv", (1366, 768), 332),
        ("gazecom/example.coord", (1280, 720), 1),
        ("pupil_neon_native/demo_recording", (1600, 1200), 1),
    ],
)
def test_screens_and_trials(name, size, trials, trackers):
    recording = read_gaze(trackers / name)
    assert recording.size == size
    assert recording.samples.groupby(["subject", "trial"], observed=True).ngroups == trials


def test_an_edf_with_accents_in_its_path_agrees_with_the_vendors_text(trackers, tmp_path):
    pytest.importorskip("eyelinkio")
    copy = shutil.copy(trackers / "eyelink_edf/sp_bino.edf", tmp_path / "essai numéro 1")
    binary, text = read_gaze(copy), read_gaze(trackers / "eyelink_asc/sp_bino.asc")
    columns = ["time_s", "x", "y"]
    np.testing.assert_allclose(binary.samples[columns], text.samples[columns], rtol=0, atol=0.06)
    assert binary.messages.text.tolist() == text.messages.text.tolist()
    assert binary.events.start_s.tolist() == text.events.start_s.tolist()
    assert binary.pixels_per_degree == pytest.approx(text.pixels_per_degree, rel=0.1)


def test_an_edf_that_is_cut_short_is_refused(trackers, tmp_path):
    pytest.importorskip("eyelinkio")
    whole = (trackers / "eyelink_edf/sp_bino.edf").read_bytes()
    (tmp_path / "cut.edf").write_bytes(whole[:100])
    with pytest.raises(VisattnError, match=r"cut\.edf"):
        read_gaze(tmp_path / "cut.edf")


def test_fixations_on_stills(shared_data):
    recording = read_gaze(shared_data / "gaze/osie/fixations.csv")
    first = recording.samples.iloc[1].tolist()
    assert first == ["s01", "1001.jpg", 0.246, 390.6, 326.4, 0.136]
    assert recording.stimuli.name.nunique() == 25


@pytest.mark.parametrize(
    ("recording", "size", "field_deg"),
    [
        ("pupil_cloud/invisible", (1088, 1080), 82),
        ("pupil_core/export", (1280, 720), 99),
        ("tobii_glasses2", (1920, 1080), 82),
    ],
)
def test_degrees_on_glasses_fit_the_camera_s_field_of_view(recording, size, field_deg, trackers):
    found = read_gaze(trackers / recording, size).pixels_per_degree
    assert found == pytest.approx(size[0] / field_deg, rel=0.15)
