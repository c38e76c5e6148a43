-- Written for PostgreSQL; sqlite.go respells the types. Times are microseconds since 1970.

-- Every change starts by locking this table's one row.
CREATE TABLE tenant (
    id    INTEGER PRIMARY KEY CHECK (id = 1),
    name  TEXT NOT NULL,
    moved BOOLEAN NOT NULL DEFAULT FALSE,
    -- This counts the changes to owners, issued_grants and issued_agents.
    issued BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE secrets (
    name  TEXT PRIMARY KEY,
    value BYTEA NOT NULL
);

CREATE TABLE births (
    resource TEXT PRIMARY KEY,
    time     BIGINT NOT NULL,
    tokens   TEXT NOT NULL,
    gone     BOOLEAN NOT NULL
);

CREATE TABLE catalog (
    server  TEXT PRIMARY KEY,
    listing BYTEA NOT NULL
);

CREATE TABLE sessions (
    holder  TEXT PRIMARY KEY,
    state   TEXT NOT NULL,
    ends_at BIGINT NOT NULL
);

CREATE TABLE counters (
    policy    TEXT NOT NULL,
    per       TEXT NOT NULL,
    subject   TEXT NOT NULL,
    window_us BIGINT NOT NULL,
    ends_at   BIGINT NOT NULL,
    used      BIGINT NOT NULL,
    PRIMARY KEY (policy, per, subject, window_us)
);

-- Rows are never updated. An index would cost each call more than its row does, so audit_marks stands in for all.
CREATE TABLE audit (
    id          BIGINT PRIMARY KEY,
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
    count       BIGINT NOT NULL,
    conversation TEXT NOT NULL
);

-- Each row has a few bytes for each of the audit rows from first_id on. See marks.go.
CREATE TABLE audit_marks (
    first_id BIGINT PRIMARY KEY,
    oldest   BIGINT NOT NULL,
    newest   BIGINT NOT NULL,
    marks    BYTEA NOT NULL
);

-- The tenant's totals for each minute. As they age, they are folded into the first minute of their hour, then day.
CREATE TABLE traffic (
    minute  BIGINT NOT NULL,
    outcome TEXT NOT NULL,
    speed   BIGINT NOT NULL,
    calls   BIGINT NOT NULL,
    credits BIGINT NOT NULL,
    PRIMARY KEY (minute, outcome, speed)
);

CREATE TABLE usage (
    caller  TEXT NOT NULL,
    day     BIGINT NOT NULL,
    tool    TEXT NOT NULL,
    calls   BIGINT NOT NULL,
    failed  BIGINT NOT NULL,
    credits BIGINT NOT NULL,
    PRIMARY KEY (caller, day, tool)
);

-- One row for each call that has a cost or a key. Ids rise with time.
CREATE TABLE ledger (
    id          TEXT PRIMARY KEY,
    time        BIGINT NOT NULL,
    request_id  TEXT NOT NULL,
    caller      TEXT NOT NULL,
    token       TEXT NOT NULL,
    owner       TEXT NOT NULL,
    grant_name  TEXT NOT NULL,
    server      TEXT NOT NULL,
    tool        TEXT NOT NULL,
    via         TEXT NOT NULL,
    conversation TEXT NOT NULL,
    credits     BIGINT NOT NULL,
    approval    TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    state       TEXT NOT NULL,
    round       BIGINT NOT NULL,
    refunded    BOOLEAN NOT NULL,
    deadline    BIGINT NOT NULL,
    call_key    TEXT,
    stored      BIGINT NOT NULL,
    result      BYTEA
);
CREATE UNIQUE INDEX ledger_keys ON ledger (call_key) WHERE call_key IS NOT NULL;
CREATE INDEX ledger_stored ON ledger (id) WHERE stored > 0;
CREATE INDEX ledger_open ON ledger (id) WHERE state <> 'done';

-- What an account has spent: ever, and in the day and the month of its last charge.
CREATE TABLE balances (
    caller     TEXT NOT NULL,
    grant_name TEXT NOT NULL,
    total      BIGINT NOT NULL,
    day        BIGINT NOT NULL,
    in_day     BIGINT NOT NULL,
    month      BIGINT NOT NULL,
    in_month   BIGINT NOT NULL,
    stored     BIGINT NOT NULL,
    PRIMARY KEY (caller, grant_name)
);

-- A copy of the policy's caps, for reports that are made without it.
CREATE TABLE caps (
    caller     TEXT NOT NULL,
    grant_name TEXT NOT NULL,
    per_caller BOOLEAN NOT NULL,
    amount     BIGINT NOT NULL,
    resets     TEXT NOT NULL
);

CREATE TABLE approvals (
    id          TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    state       TEXT NOT NULL,
    time        BIGINT NOT NULL,
    ends_at     BIGINT NOT NULL,
    caller      TEXT NOT NULL,
    owner       TEXT NOT NULL,
    grant_name  TEXT NOT NULL,
    tool        TEXT NOT NULL,
    arguments   BYTEA NOT NULL,
    held_by     TEXT NOT NULL
);
CREATE INDEX approvals_by_caller ON approvals (caller, state, ends_at);
CREATE INDEX approvals_by_call ON approvals (fingerprint, state);

-- The groups that each owner was in, at the latest sign-in.
CREATE TABLE owners (
    name        TEXT PRIMARY KEY,
    group_names TEXT NOT NULL,
    since       BIGINT NOT NULL
);

-- spec is a ToolGrant's, as JSON. credentials are sealed under a key that is kept outside the store.
CREATE TABLE issued_grants (
    name        TEXT PRIMARY KEY,
    owner       TEXT NOT NULL,
    time        BIGINT NOT NULL,
    ends_at     BIGINT NOT NULL,
    revoked     BOOLEAN NOT NULL,
    spec        TEXT NOT NULL,
    credentials TEXT NOT NULL
);
CREATE INDEX issued_grants_by_owner ON issued_grants (owner, ends_at);

CREATE TABLE issued_agents (
    id       TEXT PRIMARY KEY,
    name     TEXT NOT NULL,
    owner    TEXT NOT NULL,
    time     BIGINT NOT NULL,
    disabled BOOLEAN NOT NULL,
    token    BYTEA NOT NULL
);

CREATE TABLE last_uses (
    grant_name TEXT NOT NULL,
    owner      TEXT NOT NULL,
    time       BIGINT NOT NULL,
    PRIMARY KEY (grant_name, owner)
);

-- The dashboard's one-time links and sessions, by the hash of their secret.
CREATE TABLE passes (
    hash    BYTEA PRIMARY KEY,
    holder  TEXT NOT NULL,
    ends_at BIGINT NOT NULL,
    details TEXT NOT NULL
);
CREATE INDEX passes_by_holder ON passes (holder, ends_at);
