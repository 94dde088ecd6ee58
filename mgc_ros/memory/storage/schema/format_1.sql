-- Format 1, as version 0.2.0 wrote it. Never edit this: a new file runs it, and then each later format's script.
-- Numbers in blobs are little-endian. Nothing here is a pickle.

-- `signature`: the layout and settings of the signatures. `embedding`: the model that filled the memory, or ''.
-- `revision`: counts the transactions. `next_view`, `next_strand` (tracklets): the first ids not yet given out.
CREATE TABLE facts (key TEXT PRIMARY KEY, value NOT NULL) WITHOUT ROWID;
INSERT INTO facts VALUES ('signature', ''), ('embedding', ''), ('revision', 0), ('next_view', 1), ('next_strand', 1);

-- Rows are never deleted, so ids are never reused. Row -1 holds the unassigned views, which have no class yet.
CREATE TABLE classes (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL DEFAULT '',
    successor INTEGER,                  -- NULL while it lives; the class that it was merged into; -1 once forgotten
    kind INTEGER NOT NULL DEFAULT -1,
    kind_pinned INTEGER NOT NULL DEFAULT 0,  -- it was in its kind when a person named that
    spacing REAL NOT NULL DEFAULT 0,    -- thinning has left its views at least this far apart
    revision INTEGER NOT NULL DEFAULT 0 -- when it or its views last changed
);
CREATE INDEX classes_by_revision ON classes (revision);
INSERT INTO classes (id) VALUES (-1);

CREATE TABLE kinds (id INTEGER PRIMARY KEY, name TEXT NOT NULL DEFAULT '', successor INTEGER);

CREATE TABLE views (
    id INTEGER PRIMARY KEY,
    class INTEGER NOT NULL REFERENCES classes,
    strand INTEGER NOT NULL,            -- the tracklet: its views were seen to show one object
    pinned INTEGER NOT NULL DEFAULT 0,  -- a person has decided its class
    former INTEGER                      -- the class that a person last merged it out of
);
CREATE INDEX views_by_class ON views (class, strand);

CREATE TABLE signatures (
    view INTEGER PRIMARY KEY REFERENCES views ON DELETE CASCADE,
    checksum INTEGER NOT NULL,          -- CRC-32 of `signature`
    signature BLOB NOT NULL,            -- float32
    sketch BLOB NOT NULL,               -- 8 x 8 x 3 bytes: the patch, made small
    embedding BLOB                      -- float32
);

-- What signatures, embeddings and ferns are made from, so that they can be made again.
CREATE TABLE pictures (
    view INTEGER PRIMARY KEY REFERENCES views ON DELETE CASCADE,
    patch BLOB NOT NULL,                -- 32 x 32 x 3 bytes: what the view ferns read
    thumbnail BLOB NOT NULL,            -- JPEG
    colour BLOB NOT NULL,               -- JPEG, with a margin
    mask BLOB NOT NULL,                 -- PNG
    depth BLOB,                         -- PNG, 16-bit millimetres, of the mask's bounding box
    geometry TEXT NOT NULL              -- JSON: `camera` (fx, fy, cx, cy) and `plane` (a, b, c, d), or nulls
);

-- The model trained for each class.
-- Each blob is a line of JSON, which gives the type and shape of some arrays by name, and then the arrays' bytes.
CREATE TABLE charts (
    class INTEGER PRIMARY KEY REFERENCES classes,
    graph BLOB NOT NULL,                -- `views` in turning order, their `clusters` and `layout`, and `edges`
    ferns BLOB NOT NULL
);

CREATE TABLE events (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    event TEXT NOT NULL,
    class INTEGER NOT NULL,
    other INTEGER NOT NULL,
    cause TEXT NOT NULL
);
