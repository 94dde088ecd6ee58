-- Format 2's tables for imports. The rules at the top of format_2.sql hold here too.

-- Questions that an import has raised about classes whose names, or `ignored` flags, would otherwise settle them.
CREATE TABLE clashes (
    class INTEGER NOT NULL,
    other INTEGER NOT NULL,
    probability REAL NOT NULL,
    PRIMARY KEY (class, other)
) WITHOUT ROWID;

-- The classes that have been imported, so that importing them again changes nothing, whatever has been edited since.
CREATE TABLE imports (
    digest TEXT PRIMARY KEY,            -- SHA-256 of its pictures and `label`
    label TEXT NOT NULL,                -- SHA-256 of its name, its kind's name and whether it was ignored
    class INTEGER NOT NULL              -- the id that it got here
) WITHOUT ROWID;
