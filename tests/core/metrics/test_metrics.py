import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from napari_visattn.metrics import distributions, observers, points
from napari_visattn.metrics.densities import as_densities, centre_density, scoring_grid

Y, X = np.mgrid[:9, :12]
PREDICTED = (7 * Y + 5 * X) % 11 + 3.0 * (X > 6)
PREDICTED /= PREDICTED.sum()
OBSERVED = np.exp(-((Y - 3) ** 2 + (X - 8) ** 2) / 8)
OBSERVED /= OBSERVED.sum()
AT = np.ravel_multi_index(([3, 3, 0, 8, 5], [8, 7, 0, 11, 2]), Y.shape)


def test_values_recorded_from_pysaliency_0_2_22(backend):
    # The map under test comes second, so that a slip between frames would show.
    predicted, observed = (
        backend.upload(np.stack(pair, dtype=np.float32))
        for pair in ((OBSERVED, PREDICTED), (PREDICTED, OBSERVED))
    )
    at, rivals = backend.upload(AT + Y.size), backend.upload(np.array([4, 17, 44, 44, 60, 99]))
    host = backend.download
    nss = [0.80505889, -0.64889362, -1.81205564, -0.64889362, -1.52126513]
    assert host(points.nss(predicted, at)) == pytest.approx(nss, abs=1e-5)
    assert host(points.auc(predicted, at)).mean() == pytest.approx(0.28611111)
    assert host(points.wins(predicted, at, rivals)).mean() == pytest.approx(0.18333333)
    for measure, value in (
        (distributions.correlation, 0.25935871),
        (distributions.similarity, 0.54210486),
        (distributions.divergence, 1.50916597),
    ):
        assert host(measure(predicted, observed))[1] == pytest.approx(value, abs=1e-5)
    positive = (PREDICTED + 0.001) / (PREDICTED + 0.001).sum()
    gain = points.information_gain(*(backend.upload(d.ravel()[AT]) for d in (positive, OBSERVED)))
    assert host(gain).mean() == pytest.approx(1.90844521)


@pytest.mark.parametrize("level", [0, 0.3, 1e-30])
def test_a_constant_map_scores_as_chance(backend, level):
    maps = as_densities(backend.upload(np.full((1, 7, 13), level, np.float32)), (90, 160))
    at = backend.upload(np.array([0, 777]))
    assert backend.download(points.nss(maps, at)).tolist() == [0, 0]
    assert backend.download(points.auc(maps, at)).tolist() == [0.5, 0.5]
    assert backend.download(distributions.similarity(maps, maps)) == pytest.approx(1, abs=1e-4)


@given(st.integers(1, 12), st.integers(1, 12), st.integers(0, 100))
def test_auc_counts_the_cells_below_and_half_of_the_ties(height, width, seed):
    maps = np.random.default_rng(seed).integers(0, 5, (3, height, width)).astype(np.float32)
    flat = maps.reshape(3, -1)
    expected = (1 + np.sign(flat[:, :, None] - flat[:, None, :]).mean(axis=2)) / 2
    assert points.auc(maps, np.arange(maps.size)) == pytest.approx(expected.ravel(), abs=1e-6)


@pytest.mark.parametrize("radius", [0, 1, 2.5, 7.5, 40])
def test_the_papers_nss_takes_the_maximum_in_a_disc(backend, radius):
    maps = np.random.default_rng(0).random((2, 11, 17), np.float32)
    scaled = (maps - maps.mean((1, 2), keepdims=True)) / maps.std((1, 2), keepdims=True)
    rows, columns = np.indices(maps.shape[1:]).reshape(2, -1)
    within = np.hypot(rows - rows[:, None], columns - columns[:, None]) <= radius
    expected = np.where(within, scaled.reshape(2, 1, -1), -np.inf).max(axis=2)
    found = points.nss_within(backend.upload(maps), backend.upload(np.arange(maps.size)), radius)
    score, chance = (backend.download(each).reshape(2, -1) for each in found)
    assert score == pytest.approx(expected, abs=1e-5)
    assert chance[:, 0] == pytest.approx(expected.mean(axis=1), abs=1e-5)


@pytest.mark.parametrize("samples", [40, 1500], ids=["short looks", "long looks"])
def test_leaving_one_out_equals_building_each_map(backend, samples):
    grid, random = (30, 160), np.random.default_rng(1)
    frame, observer = random.integers(0, 2, samples), random.integers(0, 4, samples)
    row, column = random.integers(0, 14, samples), random.integers(60, 90, samples)
    frame[0] = 2
    at = np.ravel_multi_index((frame, row, column), (3, *grid))
    heat = observers.heat(at, 3, grid, backend)
    nss, gain = observers.leave_one_out(heat, at, observer, backend)

    assert np.isnan([nss[0], gain[0]]).all()
    centre = centre_density(grid)
    for n in range(1, 40):
        others, counts = (frame == frame[n]) & (observer != observer[n]), np.zeros(grid)
        np.add.at(counts, (row[others], column[others]), 1)
        blurred = ndimage.gaussian_filter(counts, 4, mode="constant", truncate=6)
        density = 0.9 * blurred / blurred.sum() + 0.1 * centre
        value = density[row[n], column[n]]
        assert nss[n] == pytest.approx((value - density.mean()) / density.std(), abs=1e-3)
        assert gain[n] == pytest.approx(np.log2(value / centre[row[n], column[n]]), abs=1e-3)


def test_the_grid_keeps_the_pictures_proportions_within_bounds():
    assert [scoring_grid(s)[0] for s in ((1080, 1920), (1, 4000), (4000, 1))] == [90, 1, 640]
