-- Times are milliseconds since 1970. Enums are spelled as in the JSON API.

PRAGMA application_id = 0x53505654; -- "SPVT"

CREATE TABLE builds (
    id INTEGER PRIMARY KEY,
    subject TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    version TEXT NOT NULL,
    built INTEGER NOT NULL,
    -- Sorts a subject's builds from older to newer.
    age TEXT NOT NULL,
    last_seen INTEGER NOT NULL,
    steering TEXT,
    UNIQUE (subject, fingerprint)
) STRICT;

-- The farm

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    started INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    executions INTEGER NOT NULL DEFAULT 0,
    findings INTEGER NOT NULL DEFAULT 0,
    new_bugs INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX runs_by_last_seen ON runs (last_seen);

CREATE TABLE workers (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE,
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    host TEXT NOT NULL,
    shard INTEGER NOT NULL,
    jobs INTEGER NOT NULL,
    seed TEXT NOT NULL,
    started INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    executions INTEGER NOT NULL DEFAULT 0,
    findings INTEGER NOT NULL DEFAULT 0,
    ended INTEGER NOT NULL DEFAULT FALSE,
    failure TEXT,
    -- Every batch with a lower sequence number has been counted.
    next_batch INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX workers_by_run ON workers (run, shard);

-- Batches that were counted ahead of their worker's next_batch.
CREATE TABLE early_batches (
    worker INTEGER NOT NULL REFERENCES workers ON DELETE CASCADE,
    sequence INTEGER NOT NULL,
    PRIMARY KEY (worker, sequence)
) STRICT, WITHOUT ROWID;

-- The plots' data, once for each width of bucket.
CREATE TABLE executions (
    width INTEGER NOT NULL,
    bucket INTEGER NOT NULL,
    subject TEXT NOT NULL,
    verdict TEXT NOT NULL,
    count INTEGER NOT NULL,
    PRIMARY KEY (width, bucket, subject, verdict)
) STRICT, WITHOUT ROWID;

CREATE TABLE progress (
    width INTEGER NOT NULL,
    bucket INTEGER NOT NULL,
    subject TEXT NOT NULL,
    coverage INTEGER NOT NULL,
    bugs INTEGER NOT NULL,
    PRIMARY KEY (width, bucket, subject)
) STRICT, WITHOUT ROWID;

-- Bugs. A bug is a set of signatures, which own the findings, so that merging and splitting only
-- move signatures. The columns from verdict on are derived from them.

CREATE TABLE bugs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    subject TEXT NOT NULL,
    state TEXT NOT NULL DEFAULT 'open',
    link TEXT,
    merged_into INTEGER REFERENCES bugs,
    -- A build of this age or newer reopens the bug.
    closed_since TEXT,
    -- When it was opened or last regressed.
    news_at INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    minor INTEGER NOT NULL DEFAULT FALSE,
    gravity INTEGER NOT NULL DEFAULT 0,
    title TEXT NOT NULL DEFAULT '',
    words TEXT NOT NULL DEFAULT '',
    count INTEGER NOT NULL DEFAULT 0,
    instructions INTEGER,
    failures INTEGER,
    runs INTEGER,
    first_seen INTEGER NOT NULL,
    last_seen INTEGER NOT NULL
) STRICT;
CREATE INDEX bugs_by_gravity ON bugs (gravity, id DESC);
CREATE INDEX bugs_by_count ON bugs (count);
CREATE INDEX bugs_by_size ON bugs (coalesce(instructions, 1e9));
CREATE INDEX bugs_by_last_seen ON bugs (last_seen);
CREATE INDEX bugs_by_news ON bugs (news_at);
CREATE INDEX bugs_by_subject ON bugs (subject);
CREATE INDEX bugs_by_kind ON bugs (subject, verdict, state);
CREATE INDEX bugs_by_title ON bugs (title);

CREATE VIRTUAL TABLE bug_words USING fts5 (words, tokenize = 'trigram');

CREATE TRIGGER index_words AFTER UPDATE OF words ON bugs WHEN new.words != old.words BEGIN
    DELETE FROM bug_words WHERE rowid = new.id;
    INSERT INTO bug_words (rowid, words) VALUES (new.id, new.words);
END;

-- Counts of bugs, so that no page has to count them.
CREATE TABLE bug_counts (
    subject TEXT NOT NULL,
    verdict TEXT NOT NULL,
    state TEXT NOT NULL,
    bugs INTEGER NOT NULL,
    PRIMARY KEY (subject, verdict, state)
) STRICT, WITHOUT ROWID;

CREATE TRIGGER count_new_bug AFTER INSERT ON bugs BEGIN
    INSERT INTO bug_counts VALUES (new.subject, new.verdict, new.state, 1)
    ON CONFLICT DO UPDATE SET bugs = bugs + 1;
END;

CREATE TRIGGER count_changed_bug AFTER UPDATE OF verdict, state, merged_into ON bugs BEGIN
    UPDATE bug_counts SET bugs = bugs - (old.merged_into IS NULL)
    WHERE (subject, verdict, state) = (old.subject, old.verdict, old.state);
    INSERT INTO bug_counts VALUES (new.subject, new.verdict, new.state, new.merged_into IS NULL)
    ON CONFLICT DO UPDATE SET bugs = bugs + excluded.bugs;
END;

CREATE TABLE signatures (
    id INTEGER PRIMARY KEY,
    subject TEXT NOT NULL,
    text TEXT NOT NULL,
    -- Tells apart the bugs behind one text. Findings arrive at the empty variant. If the text is
    -- provisional, that one has no bug, and holds the findings that are not placed.
    variant TEXT NOT NULL,
    provisional INTEGER NOT NULL DEFAULT FALSE,
    bug INTEGER REFERENCES bugs,
    count INTEGER NOT NULL DEFAULT 0,
    first_seen INTEGER NOT NULL,
    last_seen INTEGER NOT NULL,
    original INTEGER REFERENCES findings,
    reduced INTEGER REFERENCES findings,
    -- The original no longer shows the bug, so the next finding replaces it.
    outdated INTEGER NOT NULL DEFAULT FALSE,
    samples INTEGER NOT NULL DEFAULT 0,
    smallest INTEGER,
    -- The trigger, as a JSON array, once shrinking has ended.
    features TEXT,
    -- Set if flaky.
    failures INTEGER,
    runs INTEGER,
    -- Placings in a row that found no new bug, and when the latest was queued.
    placed INTEGER NOT NULL DEFAULT 0,
    placed_at INTEGER NOT NULL DEFAULT 0,
    -- Rises whenever workers need to hear of the row again.
    revision INTEGER NOT NULL DEFAULT 0,
    UNIQUE (subject, text, variant)
) STRICT;
CREATE INDEX signatures_by_bug ON signatures (bug);
CREATE INDEX signatures_by_revision ON signatures (revision);
CREATE INDEX signatures_by_original ON signatures (original);
CREATE INDEX signatures_by_reduced ON signatures (reduced);

CREATE TRIGGER revise_signature AFTER UPDATE OF text, outdated, samples, features ON signatures BEGIN
    UPDATE signatures SET revision = (SELECT max(revision) + 1 FROM signatures) WHERE id = new.id;
END;

CREATE TRIGGER revise_signatures_of_bug AFTER UPDATE OF state ON bugs BEGIN
    UPDATE signatures SET outdated = outdated WHERE bug = new.id;
END;

-- A bounded sample of each signature's findings, and its reduced input.
CREATE TABLE findings (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    signature INTEGER NOT NULL REFERENCES signatures,
    reduced INTEGER NOT NULL,
    build INTEGER NOT NULL REFERENCES builds,
    run INTEGER,
    at INTEGER NOT NULL,
    size INTEGER NOT NULL,
    instructions INTEGER,
    verdict TEXT NOT NULL,
    minor INTEGER NOT NULL,
    step TEXT NOT NULL,
    summary TEXT NOT NULL,
    origin TEXT NOT NULL,
    -- A module's environment and validator options as JSON. Raw bytes have none.
    rules TEXT,
    input BLOB NOT NULL,
    output BLOB,
    log TEXT NOT NULL
) STRICT;
CREATE INDEX findings_by_signature ON findings (signature, reduced, size);

-- The matrix of builds.
CREATE TABLE results (
    signature INTEGER NOT NULL REFERENCES signatures,
    build INTEGER NOT NULL REFERENCES builds,
    findings INTEGER NOT NULL DEFAULT 0,
    result TEXT NOT NULL,
    failures INTEGER,
    runs INTEGER,
    PRIMARY KEY (signature, build)
) STRICT, WITHOUT ROWID;

CREATE TABLE sightings (
    run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
    signature INTEGER NOT NULL REFERENCES signatures,
    count INTEGER NOT NULL,
    new INTEGER NOT NULL,
    PRIMARY KEY (run, signature)
) STRICT, WITHOUT ROWID;
CREATE INDEX sightings_by_news ON sightings (run, new, signature);

CREATE TABLE events (
    id INTEGER PRIMARY KEY,
    bug INTEGER NOT NULL REFERENCES bugs,
    at INTEGER NOT NULL,
    -- The service itself has no name.
    person TEXT,
    kind TEXT NOT NULL,
    text TEXT NOT NULL,
    -- How to undo it, as JSON, while that is possible.
    undo TEXT,
    -- When the webhook is due to hear of it, and how often that has failed.
    announce_at INTEGER,
    attempts INTEGER NOT NULL DEFAULT 0
) STRICT;
CREATE INDEX events_by_bug ON events (bug);
CREATE INDEX events_to_announce ON events (announce_at) WHERE announce_at IS NOT NULL;

-- Uploads

CREATE TABLE artifacts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest TEXT NOT NULL UNIQUE,
    at INTEGER NOT NULL,
    name TEXT NOT NULL,
    target TEXT,
    subject TEXT,
    rules TEXT NOT NULL,
    bytes BLOB NOT NULL,
    module BLOB
) STRICT;

CREATE TABLE artifact_results (
    artifact INTEGER NOT NULL REFERENCES artifacts ON DELETE CASCADE,
    subject TEXT NOT NULL,
    verdict TEXT NOT NULL,
    summary TEXT NOT NULL,
    finding INTEGER REFERENCES findings ON DELETE SET NULL,
    signature INTEGER REFERENCES signatures
) STRICT;
CREATE INDEX artifact_results_by_artifact ON artifact_results (artifact);
CREATE INDEX artifact_results_by_finding ON artifact_results (finding);

CREATE TABLE corpus (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    target TEXT NOT NULL,
    digest TEXT NOT NULL,
    bytes BLOB NOT NULL,
    UNIQUE (target, digest)
) STRICT;
CREATE INDEX corpus_by_target ON corpus (target, id, length(bytes));

-- The queue. A task that is done is deleted.

CREATE TABLE tasks (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    kind TEXT NOT NULL,
    urgency INTEGER NOT NULL,
    created INTEGER NOT NULL,
    -- What a worker must have, where set.
    subject TEXT,
    build INTEGER REFERENCES builds,
    target TEXT,
    signature INTEGER REFERENCES signatures,
    finding INTEGER REFERENCES findings ON DELETE CASCADE,
    artifact INTEGER REFERENCES artifacts ON DELETE CASCADE,
    -- The provisional text. Tasks that share one go in turn, so that each knows the bugs before it.
    family TEXT,
    -- The smallest input so far, as JSON.
    best TEXT,
    -- The original and reduced findings that a replay was given, as JSON.
    inputs TEXT,
    lease INTEGER UNIQUE,
    holder TEXT,
    leased_build INTEGER REFERENCES builds,
    -- The end of the lease, or of the pause after a failure.
    busy_until INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    losses INTEGER NOT NULL DEFAULT 0,
    error TEXT,
    parked INTEGER NOT NULL DEFAULT FALSE
) STRICT;
CREATE INDEX tasks_in_turn ON tasks (parked, urgency, id);
CREATE INDEX tasks_by_family ON tasks (family) WHERE family IS NOT NULL;
CREATE INDEX tasks_by_signature ON tasks (signature);
CREATE INDEX tasks_by_finding ON tasks (finding);
CREATE INDEX tasks_by_artifact ON tasks (artifact);

-- Access. Secrets are kept as SHA-256 digests.

CREATE TABLE tokens (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    digest TEXT NOT NULL UNIQUE,
    created INTEGER NOT NULL,
    revoked INTEGER
) STRICT;
CREATE UNIQUE INDEX tokens_by_name ON tokens (name) WHERE revoked IS NULL;

CREATE TABLE sessions (
    digest TEXT PRIMARY KEY,
    token INTEGER NOT NULL REFERENCES tokens,
    expires INTEGER NOT NULL
) STRICT, WITHOUT ROWID;
