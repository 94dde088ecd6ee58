-- Format 2, second part: the object map. The rules of format_2.sql hold here too.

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
