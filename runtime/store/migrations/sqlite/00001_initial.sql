-- Times are microseconds since 1970, so that the queries are the same on every engine.

-- +goose Up
CREATE TABLE tenant (
    id   INTEGER PRIMARY KEY CHECK (id = 1),
    name TEXT NOT NULL
);

CREATE TABLE counters (
    policy    TEXT NOT NULL,
    per       TEXT NOT NULL,
    subject   TEXT NOT NULL,
    window_us BIGINT NOT NULL,
    ends_at   BIGINT NOT NULL,
    used      BIGINT NOT NULL,
    PRIMARY KEY (policy, per, subject, window_us)
) WITHOUT ROWID;

-- Rows are never updated, and ids rise with time, so the table needs no other index.
CREATE TABLE audit (
    id          INTEGER PRIMARY KEY,
    time        BIGINT NOT NULL,
    request_id  TEXT NOT NULL,
    caller      TEXT NOT NULL,
    token       TEXT NOT NULL,
    owner       TEXT NOT NULL,
    grant_name  TEXT NOT NULL,
    server      TEXT NOT NULL,
    tool        TEXT NOT NULL,
    via         TEXT NOT NULL,
    outcome     TEXT NOT NULL,
    duration_us BIGINT NOT NULL,
    credits     BIGINT NOT NULL,
    count       BIGINT NOT NULL
);

CREATE TABLE usage (
    caller  TEXT NOT NULL,
    day     BIGINT NOT NULL,
    tool    TEXT NOT NULL,
    calls   BIGINT NOT NULL,
    failed  BIGINT NOT NULL,
    credits BIGINT NOT NULL,
    PRIMARY KEY (caller, day, tool)
) WITHOUT ROWID;

CREATE TABLE catalog (
    server  TEXT PRIMARY KEY,
    listing BLOB NOT NULL
);

CREATE TABLE secrets (
    name  TEXT PRIMARY KEY,
    value BLOB NOT NULL
);

CREATE TABLE births (
    resource TEXT PRIMARY KEY,
    time     BIGINT NOT NULL
);
