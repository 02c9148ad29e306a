-- Replaces prose, padded text and positions in enums by values that say what they are.

-- An input's format, and what spvtrip noted about its log. Older findings have no notes.

ALTER TABLE findings ADD COLUMN format TEXT NOT NULL DEFAULT 'module';
UPDATE findings SET format = 'bytes' WHERE rules IS NULL;
ALTER TABLE findings ADD COLUMN notes TEXT;

-- Each merge or split of a signature: by a person, or by the service where there is none.

CREATE TABLE moves (
    event INTEGER NOT NULL REFERENCES events,
    signature INTEGER NOT NULL REFERENCES signatures,
    kind TEXT NOT NULL,
    from_bug INTEGER NOT NULL REFERENCES bugs,
    to_bug INTEGER NOT NULL REFERENCES bugs,
    person TEXT,
    undone_by TEXT,
    PRIMARY KEY (event, signature)
) STRICT, WITHOUT ROWID;

INSERT INTO moves (event, signature, kind, from_bug, to_bug, person)
SELECT e.id, moved.value, 'merged', undo ->> '$.merge.from', bug, person
FROM events e, json_each(undo, '$.merge.signatures') moved;

INSERT INTO moves (event, signature, kind, from_bug, to_bug, person)
SELECT e.id, s.id, 'split', e.bug, undo ->> '$.split.new', person
FROM events e JOIN signatures s ON s.id = iif(
    e.text LIKE 'Split signature %',
    CAST(substr(e.text, 17) AS INTEGER),
    (SELECT max(id) FROM signatures
        WHERE variant = 'split off as finding ' || CAST(substr(e.text, 15) AS INTEGER)))
WHERE undo -> 'split' IS NOT NULL;

-- The state and link that undoing the event gives back to its bug, while that is possible.
ALTER TABLE events RENAME COLUMN undo TO standing_before;
UPDATE events SET standing_before = standing_before -> 'triage' WHERE standing_before IS NOT NULL;

-- A build's place among its subject's builds, and the builds that reopen a closed bug.

CREATE TEMP TABLE orders AS
SELECT age, iif(age = '+', NULL, json_object(
    'number', json_array(
        CAST(substr(age, 1, 10) AS INTEGER), CAST(substr(age, 12, 10) AS INTEGER),
        CAST(substr(age, 23, 10) AS INTEGER), CAST(substr(age, 34, 10) AS INTEGER)),
    'microsecond', CAST(substr(age, 45, 20) AS INTEGER))) AS typed,
    iif(age LIKE '%+', 'after', 'from') AS bound
FROM (SELECT age FROM builds
    UNION SELECT closed_since FROM bugs
    UNION SELECT standing_before ->> 'closed_since' FROM events)
WHERE age IS NOT NULL;
CREATE UNIQUE INDEX orders_by_age ON orders (age);

ALTER TABLE builds RENAME COLUMN age TO version_order;
UPDATE builds SET version_order = (SELECT typed FROM orders WHERE age = version_order);

ALTER TABLE bugs RENAME COLUMN closed_since TO reopened_by;
UPDATE bugs SET reopened_by = (SELECT json_object(bound, json(typed)) FROM orders WHERE age = reopened_by)
WHERE reopened_by IS NOT NULL;

UPDATE events SET standing_before = json_set(
    json_remove(standing_before, '$.closed_since'),
    '$.reopened_by',
    json((SELECT json_object(bound, json(typed)) FROM orders WHERE age = standing_before ->> 'closed_since')))
WHERE standing_before IS NOT NULL;

DROP TABLE orders;

-- What tells apart the bugs behind one signature's text.

UPDATE signatures SET variant = CASE
    WHEN variant = '' THEN 'plain'
    WHEN variant = 'not reduced yet' THEN 'unreduced'
    WHEN variant = 'with no optional feature' THEN '{"trigger":[]}'
    WHEN variant LIKE 'with %' THEN '{"trigger":[' || replace(json_quote(substr(variant, 6)), ', ', '","') || ']}'
    WHEN variant LIKE 'split off as finding %' THEN json_object('split-off', CAST(substr(variant, 22) AS INTEGER))
    ELSE json_object('recomputed', json_array(
        CAST(substr(variant, 5) AS INTEGER), iif(variant LIKE '%, signature %', id, NULL)))
END;

-- How often a flaky input fails, as one value.

ALTER TABLE signatures ADD COLUMN flaky TEXT;
UPDATE signatures SET flaky = json_object('failures', failures, 'runs', runs) WHERE runs IS NOT NULL;
ALTER TABLE signatures DROP COLUMN failures;
ALTER TABLE signatures DROP COLUMN runs;

ALTER TABLE bugs ADD COLUMN flaky TEXT;
UPDATE bugs SET flaky = json_object('failures', failures, 'runs', runs) WHERE runs IS NOT NULL;
ALTER TABLE bugs DROP COLUMN failures;
ALTER TABLE bugs DROP COLUMN runs;

-- Ranks follow from names and are not stored, so no row keeps an old one. A row of a kind that has
-- no rank is refused: a new kind needs a migration that defines the column again.

DROP INDEX bugs_by_gravity;
ALTER TABLE bugs DROP COLUMN gravity;
-- Lower is graver. A lost hint comes after everything but a refusal.
ALTER TABLE bugs ADD COLUMN gravity INTEGER NOT NULL AS (CASE iif(minor, 'minor', verdict)
    WHEN 'wrong-result' THEN 1 WHEN 'crash' THEN 2 WHEN 'invalid-output' THEN 3 WHEN 'changed' THEN 4
    WHEN 'hang' THEN 5 WHEN 'out-of-memory' THEN 6 WHEN 'accepts-invalid' THEN 7 WHEN 'minor' THEN 8
    WHEN 'rejects-valid' THEN 9 END);
CREATE INDEX bugs_by_gravity ON bugs (gravity, id DESC);

DROP INDEX tasks_in_turn;
ALTER TABLE tasks DROP COLUMN urgency;
ALTER TABLE tasks ADD COLUMN urgency INTEGER NOT NULL AS (CASE kind
    WHEN 'artifact' THEN 1 WHEN 'shrink' THEN 2 WHEN 'replay' THEN 3 WHEN 'place' THEN 4 END);
CREATE INDEX tasks_in_turn ON tasks (parked, urgency, id);
