CREATE TABLE accounts (id int PRIMARY KEY, balance bigint NOT NULL);
CREATE TABLE orders (id int PRIMARY KEY, quantity int NOT NULL);
CREATE TABLE slots (id int PRIMARY KEY, code int UNIQUE, note text);
CREATE TABLE ghost (id int PRIMARY KEY);
CREATE TABLE marker (id int PRIMARY KEY, n int NOT NULL);

-- These two have no key, so nothing hides a change that is applied twice.
CREATE TABLE history (account int, amount int, note text);
CREATE TABLE twins (k int);
ALTER TABLE history REPLICA IDENTITY FULL;
ALTER TABLE twins REPLICA IDENTITY FULL;

INSERT INTO accounts SELECT i, 0 FROM generate_series(1, 200) i;
INSERT INTO marker VALUES (1, 0);
