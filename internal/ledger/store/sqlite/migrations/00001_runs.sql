-- +goose Up

-- One row. Every transaction checks the term, so a deposed ledger can write nothing.
CREATE TABLE ledger (term INTEGER NOT NULL) STRICT;
INSERT INTO ledger VALUES (0);

-- Each record is the JSON of a type in internal/run.
CREATE TABLE workloads (id INTEGER PRIMARY KEY, record TEXT NOT NULL) STRICT;

CREATE TABLE pods (uid TEXT PRIMARY KEY, workload INTEGER NOT NULL, record TEXT NOT NULL) STRICT, WITHOUT ROWID;

CREATE TABLE drains (
  workload INTEGER NOT NULL,
  seq      INTEGER NOT NULL,
  record   TEXT NOT NULL,
  PRIMARY KEY (workload, seq)
) STRICT, WITHOUT ROWID;

-- created and ended are Unix microseconds.
CREATE TABLE runs (
  workload INTEGER NOT NULL,
  id       TEXT NOT NULL,
  epoch    INTEGER NOT NULL,
  state    TEXT NOT NULL,
  created  INTEGER NOT NULL,
  ended    INTEGER,
  thread   TEXT,
  record   TEXT NOT NULL,
  UNIQUE (workload, id)
) STRICT;
CREATE INDEX runs_by_state ON runs (workload, state, created);
CREATE INDEX runs_by_end ON runs (workload, ended) WHERE ended IS NOT NULL;
CREATE INDEX runs_by_thread ON runs (workload, thread, ended) WHERE thread IS NOT NULL;

CREATE TABLE payloads (
  workload INTEGER NOT NULL,
  run      TEXT NOT NULL,
  part     TEXT NOT NULL,
  data     BLOB NOT NULL,
  UNIQUE (workload, run, part)
) STRICT;

CREATE TABLE chunks (
  workload INTEGER NOT NULL,
  run      TEXT NOT NULL,
  id       BLOB NOT NULL,
  data     BLOB NOT NULL,
  UNIQUE (workload, run, id)
) STRICT;

-- A row holds one or more events, and last is the number of its last.
CREATE TABLE events (
  workload INTEGER NOT NULL,
  run      TEXT NOT NULL,
  last     INTEGER NOT NULL,
  data     BLOB NOT NULL,
  PRIMARY KEY (workload, run, last)
) STRICT, WITHOUT ROWID;
