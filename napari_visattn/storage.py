"""Writing results so that a half-written one never passes for a whole one."""

import json
import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from napari_visattn.errors import VisattnError

PathLike: TypeAlias = str | os.PathLike[str]
DRAFT_PREFIX = ".partial-"


@contextmanager
def replacing(target: PathLike) -> Iterator[Path]:
    """Yield a path to write a file or folder at, and rename it to `target` on success.

    The only folder that is ever replaced is a Zarr store: any other may hold the user's files.
    """
    target = Path(target)
    if target.is_dir() and any(target.iterdir()) and not (target / "zarr.json").exists():
        raise VisattnError(f"Cannot write {target}: it is a folder that holds other files.")
    with _drafts(target.parent, target) as folder:
        yield folder / target.name
        _put_in_place(folder / target.name, target)


@contextmanager
def replacing_together(folder: PathLike) -> Iterator[Path]:
    """Yield a folder to write files in, and move them all into `folder` once all are whole.

    A full disk or a cancelled run then leaves no new table beside the old ones.
    """
    folder = Path(folder)
    with _drafts(folder, folder) as drafts:
        try:
            yield drafts
        except VisattnError as error:
            raise VisattnError(str(error).replace(str(drafts), str(folder))) from error
        for draft in sorted(filter(Path.is_file, drafts.rglob("*"))):
            target = folder / draft.relative_to(drafts)
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.replace(target)


@contextmanager
def _drafts(parent: Path, target: Path) -> Iterator[Path]:
    try:
        parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=parent) as folder:
            yield Path(folder)
    except OSError as error:
        raise VisattnError(f"Cannot write {target}: {error.strerror or error}.") from error


def _put_in_place(draft: Path, target: Path) -> None:
    if not target.is_dir():
        draft.replace(target)
        return
    # No system renames over a full folder. A kill between the two renames leaves the earlier
    # result in plain sight under this name.
    earlier = target.with_name(f"{target.name}.earlier-{os.getpid()}")
    target.rename(earlier)
    try:
        draft.rename(target)
    except BaseException:
        earlier.rename(target)
        raise
    shutil.rmtree(earlier)


def refuse_input_as_output(output: PathLike, inputs: Iterable[PathLike]) -> None:
    """Stop if writing `output` would replace one of `inputs`, under any name."""
    target = Path(output).resolve()  # new/../input comes to exist once its folder is made
    if target.exists() and any(Path(i).exists() and Path(i).samefile(target) for i in inputs):
        raise VisattnError(f"{output} is one of the inputs: choose another output.")


def stamp(kind: str, version: int) -> dict[str, Any]:
    """Return the fields that open every stored format."""
    return {"format": f"visattn-{kind}", "version": version}


def check_stamp(found: object, kind: str, version: int, path: PathLike) -> None:
    """Stop unless `found` carries the stamp of this `kind`, at `version` or an earlier one."""
    if (
        not isinstance(found, Mapping)
        or found.get("format") != f"visattn-{kind}"
        or not isinstance(found.get("version"), int)
    ):
        raise VisattnError(f"{path} is not a napari-visattn {kind} file.")
    if found["version"] > version:
        raise VisattnError(f"{path} comes from a newer napari-visattn: upgrade to open it.")


def write_json(path: PathLike, kind: str, version: int, body: Mapping[str, Any]) -> None:
    """Store `body` as stamped JSON that a person can read and diff."""
    text = json.dumps(stamp(kind, version) | dict(body), indent=1, ensure_ascii=False)
    with replacing(path) as draft:
        draft.write_text(text + "\n", encoding="utf-8")


def read_json(path: PathLike, kind: str, version: int) -> dict[str, Any]:
    """Return the body that `write_json` stored."""
    try:
        found = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise VisattnError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise VisattnError(f"{path} is damaged, or is not a {kind} file: {error}.") from error
    check_stamp(found, kind, version, path)
    return {name: value for name, value in found.items() if name not in ("format", "version")}
