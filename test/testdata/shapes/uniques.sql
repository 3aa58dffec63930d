-- Values that pass from row to row under several unique indexes.
-- falls back
CREATE TABLE t (id int PRIMARY KEY, u text UNIQUE, email text, live bool, during int4range, EXCLUDE USING gist (during WITH &&));
CREATE UNIQUE INDEX ON t (lower(email)) WHERE live;
INSERT INTO t SELECT g, 'u' || g, 'e' || g, true, int4range(g, g + 1) FROM generate_series(1, 20) g;
CREATE TABLE by_index (id int PRIMARY KEY, code text NOT NULL UNIQUE, n int, twice int GENERATED ALWAYS AS (n * 2) STORED UNIQUE);
ALTER TABLE by_index REPLICA IDENTITY USING INDEX by_index_code_key;
--
INSERT INTO by_index SELECT g, 'c' || g, g FROM generate_series(1, 12) g;
--
UPDATE by_index SET id = id + 100;
--
UPDATE by_index SET code = code || 'x', n = n + 100; DELETE FROM by_index WHERE id < 105;
--
UPDATE t SET u = u || 'x' WHERE id <= 10; INSERT INTO t (id, u) SELECT 100 + g, 'u' || g FROM generate_series(1, 10) g;
--
DELETE FROM t WHERE id BETWEEN 11 AND 15; INSERT INTO t SELECT 100 + g, 'u' || g, 'E' || g, true, int4range(g, g + 1) FROM generate_series(11, 15) g;
--
UPDATE t SET live = false WHERE id <= 5; UPDATE t SET email = 'E' || id - 100, live = true WHERE id BETWEEN 101 AND 105;
--
UPDATE t SET u = 'tmp' WHERE id = 16; UPDATE t SET u = 'u16' WHERE id = 17; UPDATE t SET u = 'u17' WHERE id = 16;
