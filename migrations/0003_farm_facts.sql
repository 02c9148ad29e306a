-- Keeps what tells a good night from a bad one, and what an upload or a finding waits for.

-- A run's name may be used again. Dropping the table empties those that refer to it.
CREATE TEMP TABLE old_runs AS SELECT * FROM runs;
CREATE TEMP TABLE old_workers AS SELECT * FROM workers;
CREATE TEMP TABLE old_early_batches AS SELECT * FROM early_batches;
CREATE TEMP TABLE old_sightings AS SELECT * FROM sightings;
CREATE TEMP TABLE old_sequence AS SELECT * FROM sqlite_sequence WHERE name = 'runs';
DROP TABLE runs;
CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    started INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    executions INTEGER NOT NULL DEFAULT 0,
    findings INTEGER NOT NULL DEFAULT 0,
    -- Its rows in news whose bugs have not been merged away.
    new_bugs INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX runs_by_last_seen ON runs (last_seen);
CREATE INDEX runs_by_name ON runs (name, started);
INSERT INTO sqlite_sequence SELECT * FROM old_sequence;
INSERT INTO runs SELECT * FROM old_runs;
INSERT INTO workers SELECT * FROM old_workers;
INSERT INTO early_batches SELECT * FROM old_early_batches;
INSERT INTO sightings SELECT * FROM old_sightings;
DROP TABLE old_runs;
DROP TABLE old_workers;
DROP TABLE old_early_batches;
DROP TABLE old_sightings;
DROP TABLE old_sequence;

-- How long a worker was meant to fuzz, and whether it ended well before that.
ALTER TABLE workers ADD COLUMN seconds INTEGER;
ALTER TABLE workers ADD COLUMN cut_short INTEGER NOT NULL DEFAULT FALSE;

-- The counted entries of batches that have arrived only in part.
CREATE TABLE batch_entries (
    worker INTEGER NOT NULL REFERENCES workers ON DELETE CASCADE,
    sequence INTEGER NOT NULL,
    entry INTEGER NOT NULL,
    PRIMARY KEY (worker, sequence, entry)
) STRICT, WITHOUT ROWID;

-- The bugs that each run opened or reopened.
CREATE TABLE news (
    bug INTEGER NOT NULL REFERENCES bugs,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    PRIMARY KEY (bug, run)
) STRICT, WITHOUT ROWID;
CREATE INDEX news_by_run ON news (run);
INSERT INTO news
SELECT DISTINCT b.id, run
FROM sightings seen
JOIN runs ON runs.id = run
JOIN (SELECT id AS signature, bug FROM signatures
      UNION SELECT signature, from_bug FROM moves WHERE kind = 'merged' AND undone_by IS NULL)
    USING (signature)
JOIN bugs b ON b.id = bug
WHERE seen.new AND news_at >= runs.started;
UPDATE runs SET new_bugs = (
    SELECT count(*) FROM news JOIN bugs ON bugs.id = bug WHERE run = runs.id AND merged_into IS NULL);

-- What replays opened or reopened while no worker had the build. The next run that has it takes these.
CREATE TABLE unclaimed_news (
    build INTEGER NOT NULL REFERENCES builds,
    signature INTEGER NOT NULL REFERENCES signatures,
    PRIMARY KEY (build, signature)
) STRICT, WITHOUT ROWID;

-- Where a bug stands in the plot of bugs found, which leaves out those that were merged away.
ALTER TABLE bugs ADD COLUMN opened_at INTEGER NOT NULL DEFAULT 0;
UPDATE bugs SET opened_at = first_seen;
UPDATE progress SET bugs = 0;
INSERT INTO progress
SELECT value, opened_at / value, subject, 0, count(*)
FROM bugs, json_each('[5000, 60000, 720000, 21600000]')
WHERE merged_into IS NULL
GROUP BY 1, 2, 3
ON CONFLICT DO UPDATE SET bugs = excluded.bugs;

-- Rises each time that a build becomes its subject's newest. It is null if the build never was.
ALTER TABLE builds ADD COLUMN turn INTEGER;
UPDATE builds SET turn = id WHERE id IN (
    SELECT id FROM (
        SELECT id, place, max(place) OVER (PARTITION BY subject ORDER BY id) AS highest FROM (
            SELECT id, subject, row_number() OVER (PARTITION BY subject ORDER BY
                version_order ->> '$.number[0]', version_order ->> '$.number[1]',
                version_order ->> '$.number[2]', version_order ->> '$.number[3]',
                version_order ->> '$.microsecond', id DESC) AS place
            FROM builds))
    WHERE place = highest);
CREATE INDEX builds_by_turn ON builds (subject, turn);

-- The build of each subject that a worker offered last.
CREATE TABLE holdings (
    worker INTEGER NOT NULL REFERENCES workers ON DELETE CASCADE,
    subject TEXT NOT NULL,
    build INTEGER NOT NULL REFERENCES builds,
    PRIMARY KEY (worker, subject)
) STRICT, WITHOUT ROWID;
CREATE INDEX holdings_by_build ON holdings (build);

-- What offers have said of each subject and fuzz target.
CREATE TABLE subjects (
    name TEXT PRIMARY KEY,
    -- When it was last offered, to the minute.
    last_seen INTEGER,
    -- An upload that names no subject goes to it.
    takes_modules INTEGER NOT NULL DEFAULT FALSE,
    -- A worker that has it looks for a new build before it judges an upload.
    rechecked INTEGER NOT NULL DEFAULT FALSE,
    -- Why it does not work, where, and since when.
    problem TEXT,
    problem_of TEXT,
    problem_at INTEGER
) STRICT, WITHOUT ROWID;

-- A module for all subjects gets a task for each, also for one that is first offered later. Until
-- there is any, it has a task with no subject, which nobody can lease.
ALTER TABLE artifacts ADD COLUMN for_all INTEGER NOT NULL DEFAULT FALSE;
UPDATE artifacts SET for_all = TRUE WHERE subject IS NULL AND target IS NULL AND id IN (SELECT artifact FROM tasks);
ALTER TABLE artifacts ADD COLUMN cancelled INTEGER NOT NULL DEFAULT FALSE;
ALTER TABLE artifact_results ADD COLUMN build INTEGER REFERENCES builds;
ALTER TABLE artifact_results ADD COLUMN at INTEGER;

-- Of a generated finding that waits to be placed: how much it is like a known bug, in percent, and
-- that bug's trigger as JSON. Tasks that have no likeness go first.
ALTER TABLE tasks ADD COLUMN likeness INTEGER;
ALTER TABLE tasks ADD COLUMN resembles TEXT;
-- The worker whose finding it is.
ALTER TABLE tasks ADD COLUMN finder INTEGER;
DROP INDEX tasks_in_turn;
CREATE INDEX tasks_in_turn ON tasks (parked, urgency, likeness, id);
ALTER TABLE signatures DROP COLUMN placed;
ALTER TABLE signatures DROP COLUMN placed_at;
-- How many of its findings were counted here for their likeness, and never tested.
ALTER TABLE signatures ADD COLUMN alike INTEGER NOT NULL DEFAULT 0;
