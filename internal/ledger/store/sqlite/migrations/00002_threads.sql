-- +goose Up

-- What is known of a thread after retention has removed its runs. hash stands for its key.
-- expired is 1 if the last of its turns to succeed has been removed.
CREATE TABLE threads (
  workload INTEGER NOT NULL,
  hash     TEXT NOT NULL,
  bookmark TEXT NOT NULL,
  expired  INTEGER NOT NULL,
  PRIMARY KEY (workload, hash)
) STRICT, WITHOUT ROWID;
