import subprocess
import sys
from pathlib import Path

import pytest

from napari_visattn.errors import VisattnError
from napari_visattn.storage import (
    read_json,
    refuse_input_as_output,
    replacing,
    replacing_together,
    write_json,
)


def write_store(folder, text):
    folder.mkdir()
    (folder / "zarr.json").write_text(text)


def test_a_kill_during_a_write_leaves_the_earlier_file(tmp_path):
    (target := tmp_path / "out.csv").write_text("earlier")
    code = (
        "import os, sys; from napari_visattn.storage import replacing\n"
        "with replacing(sys.argv[1]) as draft: draft.write_text('half'); os._exit(9)"
    )
    assert subprocess.run([sys.executable, "-c", code, target]).returncode == 9
    assert target.read_text() == "earlier"
    assert [path for path in tmp_path.iterdir() if not path.name.startswith(".")] == [target]
    with replacing(target) as draft:
        draft.write_text("later")
    assert target.read_text() == "later"


def test_a_store_is_replaced_whole_or_not_at_all(tmp_path, monkeypatch):
    write_store(target := tmp_path / "out.zarr", "first")
    (target / "chunk").touch()
    with replacing(target) as draft:
        write_store(draft, "second")
    assert [path.name for path in tmp_path.rglob("*")] == ["out.zarr", "zarr.json"]

    def rename(path, to, real=Path.rename):
        if path == draft:
            raise KeyboardInterrupt
        return real(path, to)

    monkeypatch.setattr(Path, "rename", rename)
    with pytest.raises(KeyboardInterrupt), replacing(target) as draft:
        write_store(draft, "third")
    assert (target / "zarr.json").read_text() == "second"
    assert list(tmp_path.iterdir()) == [target]


def test_files_that_belong_together_are_replaced_all_or_none(tmp_path):
    def write(text, last="b"):
        with replacing_together(tmp_path) as drafts:
            write_json(drafts / "inner" / "a", "test", 1, {"run": text})
            write_json(drafts / last, "test", 1, {"run": text})

    (tmp_path / "notes.txt").touch()
    write("first")
    with pytest.raises(VisattnError) as error:
        write("second", "inner")
    assert f"Cannot write {tmp_path / 'inner'}:" in str(error.value)
    assert read_json(tmp_path / "inner" / "a", "test", 1) == {"run": "first"}
    assert sorted(path.name for path in tmp_path.iterdir()) == ["b", "inner", "notes.txt"]


def test_a_folder_of_the_users_is_never_replaced(tmp_path):
    (tmp_path / "notes.txt").touch()
    with pytest.raises(VisattnError, match="holds other files"), replacing(tmp_path):
        pass


def test_an_input_is_known_under_any_name(tmp_path):
    (source := tmp_path / "in.csv").touch()
    (tmp_path / "other.csv").touch()
    (tmp_path / "link.csv").hardlink_to(source)
    for name in ("in.csv", "link.csv", f"../{tmp_path.name}/in.csv", "new/../in.csv"):
        with pytest.raises(VisattnError, match="one of the inputs"):
            refuse_input_as_output(tmp_path / name, [tmp_path / "absent", source])
    refuse_input_as_output(tmp_path / "other.csv", [source])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b'{"format": "visattn-model", "version": 2}', "newer"),
        (b'{"format": "visattn-setup", "version": 1}', "not a napari-visattn model"),
        (b'{"format": "visattn-model", "version": "1"}', "not a napari-visattn model"),
        (b"[]", "not a napari-visattn model"),
        (b'{"format": "visattn-mo', "damaged"),
        (b"\x80\x04pickle", "damaged"),
        pytest.param(b"[" * 100_000, "damaged", id="nested"),
    ],
)
def test_a_newer_or_damaged_file_is_named(tmp_path, text, cause):
    (tmp_path / "m.json").write_bytes(text)
    with pytest.raises(VisattnError, match=rf"m\.json.*{cause}"):
        read_json(tmp_path / "m.json", "model", 1)


def test_an_earlier_version_reads_back(tmp_path):
    write_json(tmp_path / "m.json", "model", 1, {"name": "café"})
    assert read_json(tmp_path / "m.json", "model", 2) == {"name": "café"}
