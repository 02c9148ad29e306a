-- What workers have found out about each signature's reduced module.
CREATE TABLE diagnoses (
    signature INTEGER PRIMARY KEY REFERENCES signatures,
    subject TEXT NOT NULL,
    -- The name of its main cure.
    cure TEXT,
    -- All of it, as JSON.
    diagnosis TEXT NOT NULL,
    -- It is a clean refusal, and these are the constructs in it that the subject never accepts, as JSON.
    lacks TEXT
) STRICT;
CREATE INDEX diagnoses_by_cure ON diagnoses (subject, cure);
CREATE INDEX diagnoses_of_refusals ON diagnoses (subject) WHERE lacks IS NOT NULL;

-- In how many generated modules each subject has accepted a construct, and in how many that it
-- refused or declined the construct stood. Workers stop counting one that is accepted.
CREATE TABLE support (
    subject TEXT NOT NULL,
    construct TEXT NOT NULL,
    accepted INTEGER NOT NULL,
    refused INTEGER NOT NULL,
    PRIMARY KEY (subject, construct)
) STRICT, WITHOUT ROWID;

-- What a person did at once, to one bug or to many. A request that comes again has the same key.
CREATE TABLE actions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    key TEXT UNIQUE,
    text TEXT NOT NULL,
    -- The bugs that it left, as JSON.
    bugs TEXT NOT NULL,
    undone INTEGER NOT NULL DEFAULT FALSE
) STRICT;
ALTER TABLE events ADD COLUMN action INTEGER REFERENCES actions;
CREATE INDEX events_by_action ON events (action) WHERE action IS NOT NULL;
CREATE INDEX moves_by_signature ON moves (signature);
CREATE INDEX bugs_by_heir ON bugs (merged_into) WHERE merged_into IS NOT NULL;

ALTER TABLE bugs ADD COLUMN gap INTEGER NOT NULL DEFAULT FALSE;
ALTER TABLE bugs ADD COLUMN oddity TEXT;

-- A bug that needs an oddity comes after the others of its verdict, and a gap after all bugs.
DROP INDEX bugs_by_gravity;
ALTER TABLE bugs DROP COLUMN gravity;
ALTER TABLE bugs ADD COLUMN gravity INTEGER NOT NULL AS ((oddity IS NOT NULL) + 100 * gap + 2 * CASE iif(minor, 'minor', verdict)
    WHEN 'wrong-result' THEN 1
    WHEN 'crash' THEN 2
    WHEN 'invalid-output' THEN 3
    WHEN 'changed' THEN 4
    WHEN 'hang' THEN 5
    WHEN 'out-of-memory' THEN 6
    WHEN 'accepts-invalid' THEN 7
    WHEN 'minor' THEN 8
    WHEN 'rejects-valid' THEN 9
END);
CREATE INDEX bugs_by_gravity ON bugs (gravity, id DESC);

DROP TRIGGER count_new_bug;
DROP TRIGGER count_changed_bug;
DROP TABLE bug_counts;
CREATE TABLE bug_counts (
    subject TEXT NOT NULL,
    verdict TEXT NOT NULL,
    state TEXT NOT NULL,
    culprit TEXT NOT NULL,
    gap INTEGER NOT NULL,
    bugs INTEGER NOT NULL,
    PRIMARY KEY (subject, verdict, state, culprit, gap)
) STRICT, WITHOUT ROWID;
INSERT INTO bug_counts
SELECT subject, verdict, state, coalesce(culprit, ''), FALSE, sum(merged_into IS NULL) FROM bugs GROUP BY 1, 2, 3, 4;

CREATE TRIGGER count_new_bug AFTER INSERT ON bugs BEGIN
    INSERT INTO bug_counts VALUES (new.subject, new.verdict, new.state, coalesce(new.culprit, ''), new.gap, 1)
    ON CONFLICT DO UPDATE SET bugs = bugs + 1;
END;

CREATE TRIGGER count_changed_bug AFTER UPDATE OF verdict, state, culprit, gap, merged_into ON bugs BEGIN
    UPDATE bug_counts SET bugs = bugs - (old.merged_into IS NULL)
    WHERE (subject, verdict, state, culprit, gap) = (old.subject, old.verdict, old.state, coalesce(old.culprit, ''), old.gap);
    INSERT INTO bug_counts VALUES (new.subject, new.verdict, new.state, coalesce(new.culprit, ''), new.gap, new.merged_into IS NULL)
    ON CONFLICT DO UPDATE SET bugs = bugs + excluded.bugs;
END;

-- Each bug that has not been merged away, with itself and with all that have been merged into it.
CREATE TEMP TABLE members AS
WITH RECURSIVE family (heir, member) AS (
    SELECT id, id FROM bugs WHERE merged_into IS NULL
    UNION SELECT heir, id FROM family JOIN bugs ON merged_into = member)
SELECT * FROM family;
CREATE INDEX members_by_heir ON members (heir);

-- A search also finds numbers, links and notes.
UPDATE bugs SET words = concat_ws(' ', words,
    (SELECT group_concat(concat_ws(' ', '#' || member, b.link, ''), '') FROM members JOIN bugs b ON b.id = member WHERE heir = bugs.id),
    (SELECT group_concat(text, ' ') FROM members JOIN events ON bug = member WHERE heir = bugs.id AND kind = 'triaged'))
WHERE merged_into IS NULL;
DROP TABLE members;

DROP INDEX tasks_in_turn;
ALTER TABLE tasks DROP COLUMN urgency;
ALTER TABLE tasks ADD COLUMN urgency INTEGER NOT NULL AS (CASE kind
    WHEN 'artifact' THEN 1
    WHEN 'shrink' THEN 2
    WHEN 'replay' THEN 3
    WHEN 'place' THEN 4
    WHEN 'diagnose' THEN 5
END);
CREATE INDEX tasks_in_turn ON tasks (parked, urgency, likeness, id);
