import numpy as np
import pytest
from PIL import Image

from napari_visattn.errors import VisattnError
from napari_visattn.media.collection import open_collection
from napari_visattn.progress import finish
from napari_visattn.scenes.store_location import open_store, private_images, stores_folder


def write_images(folder, numbers, seed=0):
    folder.mkdir(exist_ok=True)
    for number in numbers:
        pixels = np.random.default_rng([seed, number]).integers(0, 256, (4, 4, 3), np.uint8)
        Image.fromarray(pixels).resize((32, 32)).save(folder / f"{number}.png")


def private_in(folder):
    with open_store(finish(open_collection(folder))) as store:
        return store.private


@pytest.fixture
def folder(tmp_path):
    write_images(tmp_path / "images", range(12))
    with open_store(finish(open_collection(tmp_path / "images"))) as store:
        store.set_private(["3.png"])
    return tmp_path / "images"


def test_labels_follow_a_folder_that_moved_and_grew_and_nothing_is_written_in_it(folder):
    moved = folder.rename(folder.with_name("été 2"))
    write_images(moved, range(12, 100))
    assert private_in(moved) == {"3.png"}
    assert len(list(moved.iterdir())) == 100


def test_labels_survive_deleting_most_images(folder):
    for path in folder.iterdir():
        if path.name != "3.png":
            path.unlink()
    assert private_in(folder) == {"3.png"}


def test_other_pictures_under_the_same_names_get_other_labels(folder):
    write_images(folder, range(12), seed=1)
    assert private_in(folder) == set()
    write_images(folder, range(12))
    assert private_in(folder) == {"3.png"}


def test_asking_for_private_images_starts_no_file(folder):
    write_images(folder.with_name("other"), range(5), seed=2)
    assert not private_images(finish(open_collection(folder.with_name("other")))).any()
    assert np.flatnonzero(private_images(finish(open_collection(folder)))).tolist() == [3]
    assert len(list(stores_folder().iterdir())) == 1


def test_a_damaged_file_is_never_taken_for_no_private_images(folder):
    (stores_folder() / "another.sqlite").write_bytes(b"damaged" * 100)
    assert private_in(folder) == {"3.png"}
    for path in stores_folder().iterdir():
        path.write_bytes(b"damaged" * 100)
    with pytest.raises(VisattnError, match="not a database"):
        private_images(finish(open_collection(folder)))
