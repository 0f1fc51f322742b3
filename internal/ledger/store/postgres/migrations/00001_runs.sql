-- +goose Up

-- One row. Every transaction checks the term, so a deposed ledger can write nothing.
CREATE TABLE ledger (term BIGINT NOT NULL);
INSERT INTO ledger VALUES (0);

-- Each record is the JSON of a type in internal/run.
CREATE TABLE workloads (id BIGINT PRIMARY KEY, record TEXT NOT NULL);

CREATE TABLE pods (uid TEXT PRIMARY KEY, workload BIGINT NOT NULL, record TEXT NOT NULL);

CREATE TABLE drains (
  workload BIGINT NOT NULL,
  seq      BIGINT NOT NULL,
  record   TEXT NOT NULL,
  PRIMARY KEY (workload, seq)
);

-- created and ended are Unix microseconds.
CREATE TABLE runs (
  workload BIGINT NOT NULL,
  id       TEXT COLLATE "C" NOT NULL,
  epoch    BIGINT NOT NULL,
  state    TEXT COLLATE "C" NOT NULL,
  created  BIGINT NOT NULL,
  ended    BIGINT,
  thread   TEXT COLLATE "C",
  record   TEXT NOT NULL,
  PRIMARY KEY (workload, id)
) WITH (fillfactor = 70);
CREATE INDEX runs_by_state ON runs (workload, state, created);
CREATE INDEX runs_by_end ON runs (workload, ended) WHERE ended IS NOT NULL;
CREATE INDEX runs_by_thread ON runs (workload, thread, ended) WHERE thread IS NOT NULL;

CREATE TABLE payloads (
  workload BIGINT NOT NULL,
  run      TEXT COLLATE "C" NOT NULL,
  part     TEXT COLLATE "C" NOT NULL,
  data     BYTEA NOT NULL,
  PRIMARY KEY (workload, run, part)
);

CREATE TABLE chunks (
  workload BIGINT NOT NULL,
  run      TEXT COLLATE "C" NOT NULL,
  id       BYTEA NOT NULL,
  data     BYTEA NOT NULL,
  PRIMARY KEY (workload, run, id)
);

-- A row holds one or more events, and last is the number of its last.
CREATE TABLE events (
  workload BIGINT NOT NULL,
  run      TEXT COLLATE "C" NOT NULL,
  last     BIGINT NOT NULL,
  data     BYTEA NOT NULL,
  PRIMARY KEY (workload, run, last)
);

-- The ledger has compressed what is worth it, and a small checkpoint should stay in its row.
ALTER TABLE payloads ALTER data SET STORAGE EXTERNAL, SET (toast_tuple_target = 8160);
ALTER TABLE chunks ALTER data SET STORAGE EXTERNAL;
