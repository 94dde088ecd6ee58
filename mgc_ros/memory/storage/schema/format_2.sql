-- Format 2: what it adds to format 1. This one script both finishes a new file and upgrades an old one.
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
