"""Bring a memory's tables up to the present format, in the file or, for a reader, only in RAM."""

import sqlite3
from collections.abc import Iterator
from pathlib import Path

FORMAT = 2
APPLICATION_ID = int.from_bytes(b"MGCm", "big")


def version(db: sqlite3.Connection) -> int:
    return db.execute("PRAGMA user_version").fetchall()[0][0]


def upgrade(db: sqlite3.Connection) -> None:
    """Run the scripts that the file lacks. Call it inside a transaction, so that a kill leaves the old format whole."""
    if (found := version(db)) < FORMAT:
        _drop_stand_ins(db)
        for statement in _statements_after(found):
            db.execute(statement)
        db.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        db.execute(f"PRAGMA user_version = {FORMAT}")


def add_stand_ins(db: sqlite3.Connection) -> None:
    """Build the tables that an older file lacks as temporary ones, so that every query works and no byte changes."""
    for statement in _statements_after(version(db)):
        db.execute(statement.replace("CREATE TABLE", "CREATE TEMP TABLE"))


def follow_upgrade(db: sqlite3.Connection) -> None:
    """Once another process has upgraded the file, the stand-ins would hide its real tables."""
    if version(db) == FORMAT:
        _drop_stand_ins(db)


def _drop_stand_ins(db: sqlite3.Connection) -> None:
    query = "SELECT name FROM sqlite_temp_master WHERE type = 'table' AND name NOT LIKE 'sqlite%'"
    for (table,) in db.execute(query).fetchall():
        db.execute(f"DROP TABLE temp.{table}")


def _statements_after(found: int) -> Iterator[str]:
    """One at a time, because `executescript` would commit the open transaction."""
    for number in range(found + 1, FORMAT + 1):
        statement = ""
        for line in Path(__file__).with_name(f"format_{number}.sql").read_text("utf-8").splitlines(keepends=True):
            if sqlite3.complete_statement(statement := statement + line):
                yield statement
                statement = ""
