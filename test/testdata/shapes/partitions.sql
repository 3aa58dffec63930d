-- Partitions, rows that move between them, and plain inheritance.
CREATE TABLE sales (id int, region int, v text CHECK (v <> 'bad'), PRIMARY KEY (id, region)) PARTITION BY LIST (region);
CREATE TABLE sales_1 PARTITION OF sales FOR VALUES IN (1);
CREATE TABLE sales_2 (v text CONSTRAINT sales_v_check CHECK (v <> 'bad'), region int NOT NULL, id int NOT NULL);
ALTER TABLE sales ATTACH PARTITION sales_2 FOR VALUES IN (2);
CREATE TABLE sales_3 PARTITION OF sales FOR VALUES IN (3) PARTITION BY HASH (id);
CREATE TABLE sales_3a PARTITION OF sales_3 FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TABLE sales_3b PARTITION OF sales_3 FOR VALUES WITH (MODULUS 2, REMAINDER 1);
CREATE UNIQUE INDEX ON sales_1 (v);
CREATE TABLE logs (region int, v text) PARTITION BY LIST (region);
CREATE TABLE logs_1 PARTITION OF logs FOR VALUES IN (1);
CREATE TABLE logs_2 PARTITION OF logs DEFAULT;
ALTER TABLE logs REPLICA IDENTITY FULL;
ALTER TABLE logs_1 REPLICA IDENTITY FULL;
ALTER TABLE logs_2 REPLICA IDENTITY FULL;
CREATE TABLE animals (id int PRIMARY KEY, v text);
CREATE TABLE dogs (PRIMARY KEY (id)) INHERITS (animals);
--
INSERT INTO sales SELECT g, 1 + g % 3, 'v' || g FROM generate_series(1, 60) g;
INSERT INTO logs SELECT 1 + g % 2, 'v' || g / 2 FROM generate_series(0, 23) g;
INSERT INTO animals SELECT g, 'animal' FROM generate_series(1, 12) g; INSERT INTO dogs SELECT g, 'dog' FROM generate_series(1, 12) g;
--
UPDATE sales SET region = 1 + region % 3 WHERE id <= 30; UPDATE logs SET v = v || 'x' WHERE region = 1;
UPDATE ONLY animals SET v = 'cat' WHERE id < 7;
--
DELETE FROM logs WHERE region = 2 AND v < 'v4'; DELETE FROM ONLY animals WHERE id > 8; DELETE FROM sales WHERE id > 50;
--
DELETE FROM logs WHERE v = 'v5';
--
TRUNCATE sales_2; INSERT INTO sales VALUES (100, 2, 'after');
--
TRUNCATE sales_3a; TRUNCATE ONLY animals;
