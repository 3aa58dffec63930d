-- Keys of several types, moved about, with a large value that the updates leave out.
CREATE TYPE colour AS ENUM ('red', 'green', 'blue', 'cyan');
CREATE TABLE ints (id bigint PRIMARY KEY, n int, doc json);
CREATE TABLE numbers (id numeric PRIMARY KEY, n int);
CREATE TABLE floats (id float8 PRIMARY KEY, n int);
CREATE TABLE chars (id char(6) PRIMARY KEY, n int);
CREATE TABLE mixed (a text, b timestamptz, c uuid, d bytea, e bool, f date, n int, PRIMARY KEY (a, b, c, d, e, f));
CREATE TABLE others (a colour, b int[], c interval, n int, PRIMARY KEY (a, b, c));
CREATE TABLE bare (id int PRIMARY KEY);
--
INSERT INTO ints SELECT g, 0, to_json((SELECT string_agg(md5(g || ' ' || h), '') FROM generate_series(1, 3200) h)) FROM generate_series(1, 12) g;
INSERT INTO ints VALUES (9007199254740992), (9007199254740993), (-9223372036854775808);
INSERT INTO numbers SELECT g * 1.0, 0 FROM generate_series(1, 12) g;
INSERT INTO floats SELECT g * 0.1, 0 FROM generate_series(1, 12) g;
INSERT INTO chars SELECT 'k' || g, 0 FROM generate_series(1, 12) g;
INSERT INTO mixed SELECT 'k' || g % 2, timestamptz '2027-01-01' + g * interval '1.5 s', md5('k')::uuid, '\x00', true, 'infinity', 0 FROM generate_series(1, 12) g;
INSERT INTO others SELECT c, ARRAY[g], '1 day', 0 FROM unnest(enum_range(NULL::colour)) c, generate_series(1, 3) g;
INSERT INTO bare SELECT generate_series(1, 12);
--
UPDATE ints SET n = 1; UPDATE numbers SET n = 1; UPDATE floats SET n = 1; UPDATE chars SET n = 1; UPDATE mixed SET n = 1;
UPDATE others SET n = 1; UPDATE bare SET id = id;
--
UPDATE ints SET id = id + 1000 WHERE id BETWEEN 1 AND 9; UPDATE numbers SET id = id * 1.00; UPDATE floats SET id = id + 10;
UPDATE chars SET id = upper(id); UPDATE mixed SET a = a || 'x'; UPDATE others SET c = '24 hours'; UPDATE bare SET id = -id;
--
UPDATE ints SET id = 1 WHERE id = 1001; UPDATE ints SET id = 1001 WHERE id = 1002; UPDATE ints SET id = 1002 WHERE id = 1; UPDATE ints SET n = 5 WHERE id = 1002;
INSERT INTO ints VALUES (7); DELETE FROM ints WHERE id = 7; INSERT INTO ints VALUES (8); DELETE FROM ints WHERE id = 8; INSERT INTO ints VALUES (8, 8);
--
DELETE FROM numbers WHERE id < 6; INSERT INTO numbers SELECT g, 9 FROM generate_series(1, 4) g;
DELETE FROM floats WHERE id < 10.5; DELETE FROM chars WHERE id < 'K4'; DELETE FROM mixed WHERE a = 'k0x'; DELETE FROM others WHERE a = 'red';
DELETE FROM bare WHERE id < -6; INSERT INTO bare VALUES (-7), (-8);
