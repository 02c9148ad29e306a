-- Shrinking has a bounded share of a worker's time, so the gravest bug goes first and a lost hint last.

-- The verdict of the task's finding, or 'minor'.
ALTER TABLE tasks ADD COLUMN verdict TEXT;
UPDATE tasks SET verdict = (SELECT iif(minor, 'minor', findings.verdict) FROM findings WHERE id = tasks.finding);

DROP INDEX tasks_in_turn;
ALTER TABLE tasks DROP COLUMN urgency;
ALTER TABLE tasks ADD COLUMN urgency INTEGER NOT NULL AS (CASE kind
    WHEN 'artifact' THEN 1
    WHEN 'shrink' THEN iif(verdict IS 'minor', 5, 2)
    WHEN 'replay' THEN 3
    WHEN 'place' THEN iif(verdict IS 'minor', 6, 4)
    WHEN 'diagnose' THEN 7
END);
ALTER TABLE tasks ADD COLUMN gravity INTEGER NOT NULL AS (CASE verdict
    WHEN 'wrong-result' THEN 1 WHEN 'crash' THEN 2 WHEN 'invalid-output' THEN 3 WHEN 'changed' THEN 4
    WHEN 'hang' THEN 5 WHEN 'out-of-memory' THEN 6 WHEN 'accepts-invalid' THEN 7 ELSE 8 END);
CREATE INDEX tasks_in_turn ON tasks (parked, urgency, likeness, gravity, id);
