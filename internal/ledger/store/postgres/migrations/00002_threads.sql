-- +goose Up

-- What is known of a thread after retention has removed its runs. hash stands for its key.
-- expired is 1 if the last of its turns to succeed has been removed.
CREATE TABLE threads (
  workload BIGINT NOT NULL,
  hash     TEXT COLLATE "C" NOT NULL,
  bookmark TEXT NOT NULL,
  expired  BIGINT NOT NULL,
  PRIMARY KEY (workload, hash)
) WITH (fillfactor = 80);
