import numpy as np
import pandas as pd
import pytest
from scipy.special import digamma

from napari_visattn.api.scenes import classify, compare_classifiers
from napari_visattn.errors import VisattnError
from napari_visattn.features import appearance, dinov2
from napari_visattn.media.collection import open_collection
from napari_visattn.progress import finish
from napari_visattn.scenes import baselines, epitome_classifiers
from napari_visattn.scenes.likeness import measure_likeness
from napari_visattn.scenes.methods import METHODS
from napari_visattn.tables.reading import read_table


@pytest.fixture(autouse=True)
def _one_restart(monkeypatch):
    monkeypatch.setattr(epitome_classifiers, "RESTARTS", 1)


def test_every_method_beats_chance_in_the_papers_table(lifelog, tmp_path):
    labels = dict(zip(lifelog.names, lifelog.truth, strict=True))
    result = compare_classifiers(
        lifelog.folder, labels, splits=1, per_class=16, output=tmp_path, features="plain"
    )
    assert (result.trained, result.tested) == (24, 24)
    table = pd.read_csv(tmp_path / "accuracy.csv", index_col="method")["accuracy"]
    assert tuple(table.index) == METHODS
    assert table.min() > 45
    assert table[["auto", "stel-score"]].min() > 90
    assert pd.read_csv(tmp_path / "confusion.csv")["images"].sum() == 24 * len(METHODS)
    assert "<b>" not in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_the_table_gains_nothing_from_labels_that_only_follow_the_order():
    noise = np.random.default_rng(0).integers(0, 256, (48, 12, 16, 3), np.uint8)
    labels = {f"frame{index:06d}": str(index // 24) for index in range(48)}
    result = compare_classifiers(noise, labels, ["auto"], features="plain")
    assert result.accuracy["accuracy"][0] < 70


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("method", sorted(set(METHODS) - {"auto"}))
def test_one_black_image_a_class_gives_a_finite_result(method):
    labels = {"frame000000": "a", "frame000001": "b"}
    table = classify(np.zeros((3, 8, 8, 3), np.uint8), labels, method)
    assert table["confidence"].between(0, 1).all()


def test_the_pyramid_kernel_is_the_papers_weighted_sum_of_matches():
    words = np.random.default_rng(0).integers(0, 6, (2, 8, 8))

    def matches(side):
        cells = words.reshape(2, side, 8 // side, side, 8 // side)
        return sum((cells == word).sum(axis=(2, 4)).min(axis=0).sum() for word in range(6))

    expected = (matches(1) / 4 + matches(2) / 4 + matches(4) / 2) / 64
    assert baselines.pyramids(words).min(axis=0).sum() == pytest.approx(expected)


def test_topic_terms_match_the_sums_over_words():
    random = np.random.default_rng(0)
    bag, weights = random.integers(0, 5, (1, 7)), random.uniform(1, 9, (1, 3))
    emissions = random.dirichlet(np.ones(7), 3)
    log_shares = (digamma(weights) - digamma(weights.sum())).T
    q = np.exp(log_shares) * emissions
    q /= q.sum(axis=0)
    expected = [(bag * q * each).sum(1) for each in (np.log(q), -log_shares, -np.log(emissions))]
    np.testing.assert_allclose(baselines.topic_terms(bag, weights, emissions)[0], expected)


def test_features_do_not_depend_on_the_images_order(lifelog):
    collection = finish(open_collection(lifelog.folder)).subset(range(0, 60, 4))
    forwards, backwards = (
        finish(measure_likeness(each, "plain")).features
        for each in (collection, collection.subset(range(14, -1, -1)))
    )
    np.testing.assert_array_equal(forwards, backwards[::-1])


def test_a_collection_that_grew_runs_the_network_on_its_new_images_only(lifelog, monkeypatch):
    seen = []

    def tokens(images, gpu):
        seen.extend(images)
        patches = np.tile(images[:, ::14, ::14], 128).astype(np.float32)
        return patches.mean(axis=(1, 2)), patches

    monkeypatch.setattr(dinov2, "tokens", tokens)
    monkeypatch.setattr(appearance, "RESUME_IMAGES", 20)
    monkeypatch.setattr(appearance, "SAMPLE_IMAGES", 30)
    collection = finish(open_collection(lifelog.folder))
    finish(appearance.deep_view(collection.subset(range(40))))
    vectors = finish(appearance.deep_view(collection))["DINOv2"].astype(float)
    assert len(seen) == 60
    nearest = (vectors @ vectors.T - 2 * np.eye(60)).argmax(axis=1)
    assert (lifelog.truth[nearest] == lifelog.truth).all()


def test_an_unknown_method_and_a_single_class_are_refused(lifelog):
    with pytest.raises(VisattnError, match="must be one of auto"):
        classify(lifelog.folder, {lifelog.names[0]: "a", lifelog.names[1]: "b"}, "best")
    with pytest.raises(VisattnError, match="at least two classes"):
        classify(lifelog.folder, {lifelog.names[0]: "a"})


def test_suggest_then_classify_on_the_command_line(labelling, lifelog, visattn, tmp_path):
    given, out, plain = tmp_path / "given.csv", tmp_path / "out.csv", ("--features", "plain")
    labelling.set_private([59])
    assert visattn("suggest", lifelog.folder, "-n", 5, "-o", given, *plain)[0] == 0
    files = pd.read_csv(given)["file"]
    files.to_frame().assign(label=lifelog.truth[np.searchsorted(lifelog.names, files)]).to_csv(
        given
    )
    status, _, said = visattn("classify", lifelog.folder, "--labels", given, "-o", out, *plain)
    assert (status, said[:19]) == (0, "Features: gradients")
    table = read_table(out, numbers=["confidence"])
    assert table["label"].tolist() == lifelog.truth[:59].tolist()
    assert set(table["file"][table["confidence"] == 1]) == set(files)
    status, _, said = visattn("classify", lifelog.folder, "--labels", given, "-o", given)
    assert (status, "one of the inputs" in said) == (1, True)


def test_import_compare_and_export_on_the_command_line(begun, lifelog, visattn, tmp_path):
    (tmp_path / "in.csv").write_text(f"file,label\n{lifelog.names[2]},x\n{lifelog.names[3]},x\n")
    assert visattn("import-labels", lifelog.folder, tmp_path / "in.csv", "--rater", "new")[0] == 0
    _, said, _ = visattn("compare-raters", lifelog.folder, "first", "new", "-o", tmp_path / "d.csv")
    assert "agree on 0% of 1 images" in said
    assert read_table(tmp_path / "d.csv").to_numpy().tolist() == [[lifelog.names[2], "=1+1", "x"]]
    export = "export-labels", lifelog.folder, "-o", tmp_path / "out", "--features", "plain"
    assert "raters with labels: first, new" in visattn(*export, "--rater", "third")[2]
    assert visattn(*export, "--rater", "first", "--no-predict")[0] == 0
    assert len(read_table(tmp_path / "out" / "intervals.csv")) == 6
