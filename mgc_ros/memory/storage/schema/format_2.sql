-- Format 2, as version 0.3.0 writes it: what it adds to format 1. It both finishes a new file and upgrades an old one.
-- Never edit this: a change needs a new format, with a script of its own.
-- Only create tables here, and fill them from the older ones. A reader of a format 1 file then builds the same tables
-- in RAM, and leaves the file as it is.
--
-- Two columns of format 1 now mean more. `views.former` is the class that the view was in before it was first merged,
-- by a person or by learning. A merged class keeps its `name`, to have it back if the merge is taken back.
-- The fact `result_of`, if there is one, gives the command that made the file in its `--out`, and the revision then.
-- The fact `reclustered`, if there is one, gives the revision up to which all is reclustered, and with what settings.

-- One row. `id` tells this memory from another that is copied over it. An old file's caps fit all that it holds.
CREATE TABLE memory (id TEXT NOT NULL, max_views INTEGER NOT NULL, max_class_views INTEGER NOT NULL);
INSERT INTO memory SELECT lower(hex(randomblob(16))), max(coalesce(sum(size), 0), 50000),
    max(coalesce(max(size * (class != -1)), 0), 200)
FROM (SELECT class, count(*) AS size FROM views GROUP BY class);

-- `ignored`: a person has no interest in it. `suspect`: learning thinks that it holds more than one thing.
-- `undone`: the edit that made it has been undone, so it is not listed among its successor's aliases.
CREATE TABLE flags (class INTEGER NOT NULL, flag TEXT NOT NULL, PRIMARY KEY (class, flag)) WITHOUT ROWID;

-- A person has said that these are different things. The ids are as they were then: follow `classes.successor`.
CREATE TABLE apart (class INTEGER NOT NULL, other INTEGER NOT NULL, PRIMARY KEY (class, other)) WITHOUT ROWID;
INSERT INTO apart SELECT DISTINCT min(class, other), max(class, other) FROM events
WHERE event = 'split' AND cause = 'person';

-- The merges by a person that still stand, the latest last.
CREATE TABLE merges (
    id INTEGER PRIMARY KEY,
    class INTEGER NOT NULL,             -- it was merged into its `successor`
    gave_name INTEGER NOT NULL,         -- the successor had no name, and took this class's
    next_view INTEGER NOT NULL          -- views from this id on were learned after the merge
);
INSERT INTO merges SELECT NULL, former, 0, (SELECT value FROM facts WHERE key = 'next_view') FROM views
WHERE former IS NOT NULL GROUP BY former
ORDER BY (SELECT max(id) FROM events WHERE event = 'merge' AND events.class = former);

-- Pairs of classes that learning could not decide on. Those that a person has since settled are skipped on reading.
CREATE TABLE questions (
    class INTEGER NOT NULL,
    other INTEGER NOT NULL,
    probability REAL NOT NULL,          -- that they are the same thing
    usefulness REAL NOT NULL,           -- of an answer; only its order matters
    PRIMARY KEY (class, other)
) WITHOUT ROWID;

-- Tracklets that look alike and were seen in one frame.
CREATE TABLE companions (strand INTEGER NOT NULL, other INTEGER NOT NULL, PRIMARY KEY (strand, other)) WITHOUT ROWID;

-- A person's edits, the latest last.
CREATE TABLE history (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    description TEXT NOT NULL,
    classes TEXT NOT NULL,              -- JSON: the classes that it changed
    changes TEXT                        -- JSON: the rows as they were before, see history.py. NULL for `forget`
);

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

-- The object map. One row. `clock`: the map's own seconds, at the wall-clock time `saved_at`.
-- `revision` rises with each saving, so that another process can read only what has changed.
CREATE TABLE map (next_id INTEGER NOT NULL, clock REAL NOT NULL, saved_at REAL NOT NULL, revision INTEGER NOT NULL);
INSERT INTO map VALUES (1, 0, 0, 0);

-- `origin`: 4 x 4 float64, from the coordinates in which the submap's places are stored into `frame`.
CREATE TABLE submaps (
    frame TEXT NOT NULL, anchored INTEGER NOT NULL, origin BLOB NOT NULL, PRIMARY KEY (frame, anchored)
) WITHOUT ROWID;

-- map_entries.py describes the columns.
CREATE TABLE instances (
    id INTEGER PRIMARY KEY,
    frame TEXT NOT NULL,
    anchored INTEGER NOT NULL,
    class INTEGER NOT NULL,             -- as it was when the row was written
    anchors TEXT NOT NULL,              -- JSON: views, whose present class counts before `class`
    geometry BLOB NOT NULL,             -- float64: pose (4 x 4), size (3), and the position reported when last seen (3)
    first_seen INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    born_at REAL NOT NULL,
    seen_at REAL NOT NULL,
    state TEXT NOT NULL,
    located INTEGER NOT NULL,
    presence REAL NOT NULL,
    class_score REAL NOT NULL,
    support INTEGER NOT NULL,
    revision INTEGER NOT NULL           -- the map's, when the row was written
);

CREATE TABLE shapes (
    instance INTEGER PRIMARY KEY,
    voxel REAL NOT NULL,
    views INTEGER NOT NULL,             -- how many signatures there are
    points BLOB NOT NULL,               -- n x 3 float32, in the frame of the instance's box
    colours BLOB NOT NULL,              -- n x 3 bytes, BGR
    weights BLOB NOT NULL,              -- n bytes
    signatures BLOB NOT NULL            -- float32
);

CREATE TABLE supports (
    id INTEGER PRIMARY KEY,
    frame TEXT NOT NULL,
    anchored INTEGER NOT NULL,
    geometry BLOB NOT NULL,             -- float64: pose (4 x 4), size (2), and the outline's corners (n x 2)
    rim REAL NOT NULL
);
