-- Keyless tables with rows that are identical, or equal and spelled differently.
CREATE TABLE twins (a int, b text);
CREATE TABLE spelled (n numeric, f float8, iv interval, j jsonb);
CREATE TABLE indexed (a int, b text, doc text);
CREATE INDEX ON indexed (a);
ALTER TABLE twins REPLICA IDENTITY FULL;
ALTER TABLE spelled REPLICA IDENTITY FULL;
ALTER TABLE indexed REPLICA IDENTITY FULL;
INSERT INTO twins VALUES (1, NULL), (NULL, NULL), (NULL, NULL);
--
INSERT INTO twins SELECT g % 5, 'x' FROM generate_series(1, 30) g;
INSERT INTO spelled VALUES (1.0, 0, '1 day', '1'), (1.00, 0, '1 day', '1'), (2, '0', '1 day', '1'), (2, '-0', '1 day', '1'),
    (3, 0, '1 day', '1'), (3, 0, '24 hours', '1'), (4, 0, '1 day', '1.0'), (4, 0, '1 day', '1.00');
INSERT INTO indexed SELECT g % 4, 'x', (SELECT string_agg(md5(h::text), '') FROM generate_series(1, 500) h) FROM generate_series(1, 12) g;
--
UPDATE twins SET b = 'y' WHERE ctid IN (SELECT min(ctid) FROM twins GROUP BY a, b);
--
DELETE FROM twins WHERE ctid IN (SELECT min(ctid) FROM twins WHERE b IS DISTINCT FROM 'y' GROUP BY a);
--
UPDATE twins SET a = a + 1;
--
DELETE FROM spelled WHERE n::text = '1.00' OR f::text = '-0';
--
DELETE FROM spelled WHERE iv::text = '24:00:00';
--
DELETE FROM spelled WHERE j::text = '1.00';
--
UPDATE indexed SET b = 'y' WHERE ctid IN (SELECT min(ctid) FROM indexed GROUP BY a);
--
DELETE FROM indexed WHERE a = 1;
