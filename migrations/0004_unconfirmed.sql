-- The latest failures that did not happen again when their input was run again. They belong to no
-- signature and no bug.
CREATE TABLE unconfirmed (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    build INTEGER NOT NULL REFERENCES builds,
    at INTEGER NOT NULL,
    verdict TEXT NOT NULL,
    summary TEXT NOT NULL,
    origin TEXT NOT NULL,
    -- All of it, as JSON.
    finding TEXT NOT NULL
) STRICT;
