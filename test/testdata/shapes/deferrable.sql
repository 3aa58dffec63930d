-- Constraints that hold only at commit.
CREATE TABLE ranks (id int PRIMARY KEY, pos int UNIQUE DEFERRABLE);
CREATE TABLE shifting (id int PRIMARY KEY DEFERRABLE, v text);
ALTER TABLE shifting REPLICA IDENTITY FULL;
CREATE TABLE slots (id int PRIMARY KEY, low int, high int, open bool,
    EXCLUDE USING gist (int4range(low, high) WITH &&) WHERE (open) DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE hens (id int PRIMARY KEY, egg int NOT NULL);
CREATE TABLE eggs (id int PRIMARY KEY, hen int NOT NULL REFERENCES hens DEFERRABLE INITIALLY DEFERRED);
ALTER TABLE hens ADD FOREIGN KEY (egg) REFERENCES eggs DEFERRABLE INITIALLY DEFERRED;
--
INSERT INTO ranks SELECT g, g FROM generate_series(1, 12) g; INSERT INTO ranks VALUES (13, NULL), (14, NULL);
INSERT INTO shifting SELECT g, 'v' || g % 2 FROM generate_series(1, 12) g;
INSERT INTO slots SELECT g, g, g + 1, true FROM generate_series(1, 12) g; INSERT INTO slots VALUES (13, 1, 9, false);
INSERT INTO hens SELECT g, g FROM generate_series(1, 12) g; INSERT INTO eggs SELECT g, g FROM generate_series(1, 12) g;
--
UPDATE ranks SET pos = 13 - pos; UPDATE shifting SET id = id + 1; UPDATE slots SET low = low + 1, high = high + 1;
--
UPDATE shifting SET id = id + 2; DELETE FROM hens WHERE id < 6; DELETE FROM eggs WHERE id < 6;
