-- The guilty pass or step of a signature's reduced input, and of the signature that leads a bug.
ALTER TABLE signatures ADD COLUMN culprit TEXT;
ALTER TABLE bugs ADD COLUMN culprit TEXT;

DROP INDEX bugs_by_kind;
CREATE INDEX bugs_by_kind ON bugs (subject, verdict, state, culprit);

-- Bugs are counted by their culprit too. A key cannot be null, so here none is ''.
DROP TRIGGER count_new_bug;
DROP TRIGGER count_changed_bug;
DROP TABLE bug_counts;

CREATE TABLE bug_counts (
    subject TEXT NOT NULL,
    verdict TEXT NOT NULL,
    state TEXT NOT NULL,
    culprit TEXT NOT NULL,
    bugs INTEGER NOT NULL,
    PRIMARY KEY (subject, verdict, state, culprit)
) STRICT, WITHOUT ROWID;

INSERT INTO bug_counts
SELECT subject, verdict, state, '', sum(merged_into IS NULL) FROM bugs GROUP BY subject, verdict, state;

CREATE TRIGGER count_new_bug AFTER INSERT ON bugs BEGIN
    INSERT INTO bug_counts VALUES (new.subject, new.verdict, new.state, coalesce(new.culprit, ''), 1)
    ON CONFLICT DO UPDATE SET bugs = bugs + 1;
END;

CREATE TRIGGER count_changed_bug AFTER UPDATE OF verdict, state, culprit, merged_into ON bugs BEGIN
    UPDATE bug_counts SET bugs = bugs - (old.merged_into IS NULL)
    WHERE (subject, verdict, state, culprit) = (old.subject, old.verdict, old.state, coalesce(old.culprit, ''));
    INSERT INTO bug_counts
    VALUES (new.subject, new.verdict, new.state, coalesce(new.culprit, ''), new.merged_into IS NULL)
    ON CONFLICT DO UPDATE SET bugs = bugs + excluded.bugs;
END;
