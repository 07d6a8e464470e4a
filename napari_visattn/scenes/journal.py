"""The SQLite file of actions, which several processes may share."""

import json
import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from napari_visattn.errors import VisattnError
from napari_visattn.scenes.history import Action, Change, LabelState
from napari_visattn.storage import PathLike, check_stamp, stamp

KIND, VERSION = "labels", 1
WAIT_FOR_OTHER_WINDOW_S = 20
TABLES = (
    "CREATE TABLE about (key TEXT PRIMARY KEY, json TEXT NOT NULL)",
    """CREATE TABLE actions (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        rater TEXT NOT NULL,
        time TEXT NOT NULL,
        title TEXT NOT NULL,
        changes TEXT NOT NULL,
        status TEXT NOT NULL DEFAULT 'done' CHECK (status IN ('done', 'undone', 'abandoned'))
    )""",
    "CREATE INDEX by_rater ON actions (rater, status)",
)


class Journal:
    """Saves each action in a transaction of its own, and keeps the state that they lead to.

    No action is ever erased: undo only changes its status. Hold `lock` while reading `state`.
    """

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.lock = threading.RLock()
        self.state = LabelState()
        self.revision = 0
        self._done: dict[int, Action] = {}
        self._data_version: int | None = None
        with self._explained():
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(
                self.path, WAIT_FOR_OTHER_WINDOW_S, isolation_level=None, check_same_thread=False
            )
        try:
            self._create_if_empty()
            check_stamp(self.about(), KIND, VERSION, self.path)
        except VisattnError:
            self.close()
            raise

    def close(self) -> None:
        """Let go of the file. Everything is saved already."""
        with self.lock:
            self._database.close()

    def about(self) -> dict[str, Any]:
        """Return the format's stamp, and what `note` stored."""
        with self._transaction():
            if "about" not in self._tables():
                return {}
            rows = self._database.execute("SELECT key, json FROM about")
            return {key: json.loads(text) for key, text in rows}

    def note(self, facts: dict[str, Any]) -> None:
        """Store facts about the collection that are no part of the history."""
        with self._transaction("IMMEDIATE"):
            self._note(facts)

    def sync(self) -> bool:
        """Take in what other processes have saved, and return whether there was anything."""
        with self._transaction():
            return self._catch_up()

    def record(self, rater: str, title: str, changes: Sequence[Change]) -> None:
        """Check and save one action, which ends what `rater` could have redone."""
        text = json.dumps(changes)
        now = datetime.now(UTC).isoformat(timespec="seconds")
        action = Action(rater, now, title, json.loads(text))
        with self._changing():
            self.state.apply(action)
            self._database.execute(
                "UPDATE actions SET status = 'abandoned' WHERE rater = ? AND status = 'undone'",
                (rater,),
            )
            row = self._database.execute(
                "INSERT INTO actions (rater, time, title, changes) VALUES (?, ?, ?, ?)",
                (rater, now, title, text),
            ).lastrowid
            assert row is not None
            self._done[row] = action

    def next_step(self, rater: str, *, back: bool) -> tuple[int, str] | None:
        """Return the row and title of the action that `rater` would undo, or else redo."""
        with self.lock, self._explained():
            return self._database.execute(
                "SELECT id, title FROM actions WHERE rater = ? AND status = ? "
                f"ORDER BY id {'DESC' if back else 'ASC'} LIMIT 1",
                (rater, "done" if back else "undone"),
            ).fetchone()

    def step(self, rater: str, *, back: bool) -> str | None:
        """Undo or redo one of `rater`'s actions, and return its title."""
        with self._changing():
            found = self.next_step(rater, back=back)
            if found is None:
                return None
            row, title = found
            self._database.execute(
                "UPDATE actions SET status = ? WHERE id = ?", ("undone" if back else "done", row)
            )
            try:
                self._load()
            except VisattnError as error:
                raise VisattnError(
                    f'Cannot {"undo" if back else "redo"} "{title}": '
                    "another rater's later work depends on it."
                ) from error
            return title

    def _tables(self) -> list[str]:
        return [name for (name,) in self._database.execute("SELECT name FROM sqlite_master")]

    def _create_if_empty(self) -> None:
        with self._transaction():
            if self._tables():
                return
        with self._transaction("IMMEDIATE"):
            # Another window may have made them since the look above.
            if not self._tables():
                for statement in TABLES:
                    self._database.execute(statement)
                self._note(stamp(KIND, VERSION))

    def _note(self, facts: dict[str, Any]) -> None:
        rows = [(key, json.dumps(value)) for key, value in facts.items()]
        self._database.executemany("INSERT OR REPLACE INTO about VALUES (?, ?)", rows)

    def _catch_up(self) -> bool:
        (version,) = self._database.execute("PRAGMA data_version").fetchone()
        changed = version != self._data_version and self._load()
        self._data_version = version
        return changed

    def _load(self) -> bool:
        query = "SELECT id FROM actions WHERE status = 'done' ORDER BY id"
        rows = [row for (row,) in self._database.execute(query)]
        if rows == list(self._done):
            return False
        done = {row: self._done.get(row) or self._read(row) for row in rows}
        self.state, self._done = LabelState.replay(done.values()), done
        self.revision += 1
        return True

    def _read(self, row: int) -> Action:
        query = "SELECT rater, time, title, changes FROM actions WHERE id = ?"
        rater, time, title, changes = self._database.execute(query, (row,)).fetchone()
        return Action(rater, time, title, json.loads(changes))

    @contextmanager
    def _changing(self) -> Iterator[None]:
        """Hold the write lock on an up-to-date state, which goes back if the change fails."""
        with self.lock:
            self.sync()
            before = dict(self._done)
            try:
                with self._transaction("IMMEDIATE"):
                    self._catch_up()
                    yield
            except BaseException:
                self.state, self._done = LabelState.replay(before.values()), before
                self._data_version = None
                raise
            self.revision += 1

    @contextmanager
    def _transaction(self, mode: str = "DEFERRED") -> Iterator[None]:
        with self.lock, self._explained(), self._database:
            self._database.execute(f"BEGIN {mode}")
            yield

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError, ValueError, TypeError) as error:
            raise VisattnError(f"Cannot use the label file {self.path}: {error}.") from error
