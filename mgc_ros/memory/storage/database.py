"""The memory's SQLite file: opening it, transactions, and its faults as one-line messages.

It uses SQLite's rollback journal and not its write-ahead log, so that between transactions the memory is one file,
which can be copied, and read on a read-only disk. Nothing heavy is imported, as `mgc memory list` must answer at once.
"""

import fcntl
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from mgc_ros.errors import InputError
from mgc_ros.memory.storage.schema import formats
from mgc_ros.support.private_files import OWNER_ONLY

BUSY_SECONDS = 30  # another process holds the file for one transaction, which takes far less
ANY_WRITE_BIT = 0o222
DRAFT_NAME = "memory.db.part"  # of a command's result until it is complete. After a kill it is thrown away
FAULTS = {  # keyed by SQLite's message, since Python 3.10 gives no error codes
    "disk is full": "cannot be written: the disk is full. It is left as it was",
    "disk I/O": "cannot be read or written: the disk is full or failing. It is left as it was",
    "readonly": "is read-only, or its folder is",
    "unable to open": "cannot be opened: check its permissions, and that its disk is not full",
    "not a database": "is not a memory, or is damaged",
}


class FileFault(InputError):
    """The file cannot be trusted or written, so learning must stop."""


class FileBusy(InputError):
    """Another program holds the file. That passes, so learning goes on."""


class MemoryFile:
    """One connection, for one thread at a time. With no path, the same tables are held in RAM."""

    def __init__(self, path: Path | None, *, create: bool = False) -> None:
        self.path = path
        self._claim, self._claimed = ExitStack(), False
        self._opened_as: tuple[Path, os.stat_result] | None = None
        self._checked: tuple[int, ...] = ()  # the file's status when it was last found in place
        if path is not None:
            if path.is_dir():
                raise InputError(f"{path} is a folder, not a memory file")
            if create:
                path.parent.mkdir(parents=True, exist_ok=True)
                self.claim()
            elif not path.exists():
                raise InputError(f"there is no memory at {path}")
        with ExitStack() as undo, self.faults():
            undo.callback(self._claim.close)
            if create and path is not None and not (path.exists() and path.stat().st_size):
                _create(path.resolve())
            # Never `ro`: that could not roll back what a killed process left. SQLite falls back to reading by itself.
            name = ":memory:" if path is None else f"{path.resolve().as_uri()}?mode=rw"
            self._db = sqlite3.connect(name, BUSY_SECONDS, isolation_level=None, check_same_thread=False, uri=True)
            undo.callback(self._db.close)
            self._opened_as = None if path is None else (path.resolve(), path.stat())
            self._db.execute("PRAGMA temp_store = MEMORY")
            with self._transaction("DEFERRED"):
                if path is None:
                    formats.upgrade(self._db)
                self._check_format()
                formats.add_stand_ins(self._db)
                self._id, self._revision = self._identity()
            # A forgotten class must leave no pictures behind. Spilling the cache would lock readers out for longer.
            self._db.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON; PRAGMA cache_spill = 20000")
            if path is not None and path.name == DRAFT_NAME:  # so no transaction need wait for the disk
                self._db.executescript("PRAGMA journal_mode = MEMORY; PRAGMA synchronous = OFF")
            undo.pop_all()

    @property
    def format(self) -> int:
        with self.faults():
            return formats.version(self._db)

    def _check_format(self) -> None:
        if self.value("PRAGMA application_id") != formats.APPLICATION_ID:
            raise InputError(f"{self.path} is not a memory")
        if (found := self.format) > (known := formats.FORMAT):
            raise InputError(f"{self.path} has format {found}, newer than this version's {known}: upgrade mgc_ros")

    def _identity(self) -> tuple[str | None, int]:
        """The memory's id, which format 1 lacks, and its revision."""
        known = self.format > 1
        return self.value("SELECT id FROM memory") if known else None, self.metadata("revision")

    def check_in_place(self) -> None:
        """Raise `FileFault` if the path no longer leads to this memory, since all that is written would be lost."""
        status = self._status()
        if not self._opened_as:
            return
        try:  # a copy over the file keeps its inode
            with self.reading():
                found, revision = self._identity()
        except FileFault as error:
            raise FileFault(f"{self.path} has been replaced or damaged while in use: restart") from error
        if self._id not in (None, found) or revision < self._revision:
            raise self._replaced()
        self._id, self._revision, self._checked = found, revision, status

    def is_as_it_was(self, revision: int) -> bool:
        """A quick look, for every frame: the file is untouched since `check_in_place`, and still at this revision."""
        return self._checked == self._status() and self.metadata("revision") == revision

    def _status(self) -> tuple[int, ...]:
        """The file's size and time of change. It raises if the path leads elsewhere."""
        if not self._opened_as or self._db.in_transaction:
            return ()
        path, opened = self._opened_as
        try:
            status = path.stat()
        except FileNotFoundError:
            raise FileFault(f"{self.path} has been deleted or moved while in use: put it back, or restart") from None
        if not os.path.samestat(opened, status):
            raise self._replaced()
        return status.st_size, status.st_ctime_ns

    def _check_path(self) -> None:
        """Before every use of the file: SQLite would take another file's journal at this path for its own."""
        self._status()

    def _replaced(self) -> FileFault:
        return FileFault(f"{self.path} has been replaced by another file while in use: restart to use that one")

    def check_pages(self) -> None:
        """Read the whole file, so that damage is found before anything is written on top of it."""
        with self.faults():
            if self.value("PRAGMA quick_check(1)") != "ok":
                raise self.damaged("its tables do not add up")

    def damaged(self, cause: object) -> FileFault:
        return FileFault(f"{self.path or 'the memory'} is damaged ({cause}): restore a copy, or start a new one")

    def claim(self) -> None:
        """Become the file's one learner."""
        if self.path is not None and not self._claimed:
            self._claim.enter_context(claimed(self.path))
            self._claimed = True

    def release(self) -> None:
        self._claimed = False
        self._claim.close()

    def close(self) -> None:
        self._db.close()
        self.release()

    @contextmanager
    def faults(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.ProgrammingError, sqlite3.InterfaceError):
            raise
        except sqlite3.Error as error:
            if "locked" in str(error):
                raise FileBusy(f"{self.path} is kept busy by another program") from error
            for words, meaning in FAULTS.items():
                if words in str(error):
                    raise FileFault(f"{self.path} {meaning}") from error
            raise self.damaged(error) from error

    @property
    def in_transaction(self) -> bool:
        return self._db.in_transaction

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Queries inside see one state of the file."""
        with self._transaction("DEFERRED"):
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """All or nothing, and on the disk by the time that the block ends. It upgrades an older format as well."""
        if self._db.in_transaction:
            yield
            return
        self.check_in_place()
        if self.path is not None:
            _check_writable(self.path)
        with self._transaction("IMMEDIATE"):
            formats.upgrade(self._db)
            self.run("UPDATE facts SET value = value + 1 WHERE key = 'revision'")
            yield

    @contextmanager
    def _transaction(self, mode: str) -> Iterator[None]:
        if self._db.in_transaction:
            yield
            return
        self._check_path()
        with self.faults():
            try:
                self._db.execute(f"BEGIN {mode}")
                formats.follow_upgrade(self._db)
                yield
                self._db.commit()
            finally:
                self._db.rollback()

    def run(self, query: str, *values: object) -> sqlite3.Cursor:
        return self._db.execute(query, values)

    def run_each(self, query: str, rows: Sequence[Sequence[object]]) -> None:
        self._db.executemany(query, rows)

    def rows(self, query: str, *values: object) -> list[Any]:
        self._check_path()
        with self.faults():
            return self.run(query, *values).fetchall()

    def value(self, query: str, *values: object) -> Any:
        """The first cell of the answer, or None."""
        rows = self.rows(query, *values)
        return rows[0][0] if rows else None

    def metadata(self, key: str) -> Any:
        return self.value("SELECT value FROM facts WHERE key = ?", key)

    def set_metadata(self, key: str, value: object) -> None:
        self.run("UPDATE facts SET value = ? WHERE key = ?", value, key)

    def compact(self) -> None:
        """Give the room of deleted rows back to the disk. Call it outside a transaction."""
        with self.faults():  # the copy that this works on may be too large for RAM
            self._db.executescript("PRAGMA temp_store = FILE; VACUUM")

    def mark_as_result(self, command: str) -> None:
        """Note that all that the file holds is what this command has just learned, and have it all on the disk."""
        self.run("PRAGMA synchronous = FULL")
        with self.writing():
            self.run("REPLACE INTO facts VALUES ('result_of', ?)", f"{command} {self.metadata('revision')}")

    def is_result_of(self, command: str) -> bool:
        """Whether this command wrote the file, and nothing has changed it since."""
        return self.metadata("result_of") == f"{command} {self.metadata('revision')}"

    def mark_reclustered(self, recipe: str) -> None:
        """Inside a transaction: note that all that changed before it has been reclustered, in the way described."""
        self.run("REPLACE INTO facts VALUES ('reclustered', ?)", f"{self.metadata('revision') - 1} {recipe}")

    def reclustered_at(self, recipe: str) -> int:
        """The revision up to which that was last done in this way, or -1."""
        revision, _, used = (self.metadata("reclustered") or "").partition(" ")
        return int(revision) if used == recipe else -1

    def touch(self, *class_ids: int) -> None:
        """Mark classes as changed, so that every process that has the file open reads them again."""
        revision = self.metadata("revision")
        self.run_each("UPDATE classes SET revision = ? WHERE id = ?", [(revision, item) for item in class_ids])

    def touch_all(self) -> None:
        self.run("UPDATE classes SET revision = ?", self.metadata("revision"))


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Be the one learner of the memory at `path`. The system drops the lock when this process ends, however it ends."""
    _check_writable(path)
    lock_path = Path(f"{path.resolve()}.lock")  # not the memory itself: on NFS that would shut SQLite out as well
    with lock_path.open("a") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            mine = _is_at(lock.fileno(), lock_path)
        except BlockingIOError:
            mine = False
        if not mine:
            raise InputError(f"another process is learning into {path}: stop it, or turn learning off here")
        try:
            yield
        finally:
            if _is_at(lock.fileno(), lock_path):
                lock_path.unlink()


def _check_writable(path: Path) -> None:
    path = path.resolve()
    for place in (path, path.parent):  # the mode bits are checked too, since root may write anything
        if place.exists() and not (os.access(place, os.W_OK) and place.stat().st_mode & ANY_WRITE_BIT):
            raise FileFault(f"{place} is read-only: the memory can recognise, with learning off, but not change")


def _is_at(descriptor: int, path: Path) -> bool:
    try:
        return os.path.samestat(os.fstat(descriptor), path.stat())
    except FileNotFoundError:
        return False


def _create(path: Path) -> None:
    """Build the file under another name first, so that a kill leaves either no file or a whole one."""
    draft = path.with_name(f".{path.name}.draft")
    draft.unlink(missing_ok=True)
    draft.touch(OWNER_ONLY)  # SQLite gives its journal the same permissions
    db = sqlite3.connect(draft, isolation_level=None)
    try:
        db.execute("PRAGMA journal_mode = MEMORY")
        db.execute("BEGIN")
        formats.upgrade(db)
        db.commit()
        Path(f"{path}-journal").unlink(missing_ok=True)  # of a deleted memory; SQLite would play it into this one
        draft.replace(path)
    finally:
        db.close()
        draft.unlink(missing_ok=True)
