-- Every kind of type, in a keyed table and in a keyless one, where each value must also find its row.
CREATE TYPE mood AS ENUM ('sad', 'so "so"', 'glad');
CREATE TYPE pair AS (a int, b text);
CREATE DOMAIN short AS varchar(5) CHECK (VALUE <> 'bad');
CREATE DOMAIN shorter AS short;
CREATE TABLE keyed (
    id int PRIMARY KEY, i2 smallint, i8 bigint, n numeric, n2 numeric(30,10), f4 real, f8 double precision, m money, b bool,
    t text, vc varchar(10), c char(5), c1 "char", nm name, by bytea, d date, tm time(3), tz timetz, ts timestamp, ts0 timestamp(0),
    tstz timestamptz, iv interval, u uuid, j json, jb jsonb, jp jsonpath, bits bit(4), vb varbit, ip inet, net cidr, mac macaddr,
    mac8 macaddr8, pt point, ln line, ls lseg, bx box, pa path, po polygon, ci circle, tv tsvector, tq tsquery, o oid, lsn pg_lsn,
    r int4range, tr tstzrange, mr int4multirange, ai int[], at text[], avc varchar(3)[], a2 int[][], ab box[], aj json[],
    e mood, ae mood[], p pair, ap pair[], dom shorter, adom short[], rc regclass);
CREATE TABLE keyless (LIKE keyed);
ALTER TABLE keyless REPLICA IDENTITY FULL;
--
INSERT INTO keyed SELECT g, -32768 + g, 9007199254740992 + g, 1.50 * g, 12345678901234567890.0123456789, 0.1 * g, 1e-300 * g, 12.34 * g, g % 2 = 0,
    E'tab\t nl\n cr\r \\ \\N \\. "q" ''s'' é😀 {a,b}' || g, 'v' || g || ' ', 'c' || g, 'x', 'n' || g, '\x00ff5c', date '2027-01-02' + g,
    '10:00:00.123', '10:00+05:45', '2027-01-02 03:04:05.678901', '2027-01-02 03:04:05', '2027-03-28 01:30+02', '-1 year 2 mons -3 days 04:05:06.7',
    md5(g::text)::uuid, '{"a":  1, "a": 1.0}', '{"n": 1.10, "s": "\u00e9"}', '$.a[*] ? (@ > 1)', B'1010', B'1', '10.0.0.1/8', '10.0.0.0/8',
    '08:00:2b:01:02:03', '08:00:2b:01:02:03:04:05', '(1.5,2)', '{1,2,3}', '[(0,0),(1,1)]', '(1,1),(0,0)', '[(0,0),(1,1)]', '((0,0),(1,1),(1,0))',
    '<(0,0),2>', 'a:1 fat:2', 'a & !b', 4294967295, '16/B374D848', '[1,5)', '[2027-01-01,)', '{[1,2),[4,6)}', ARRAY[g, NULL, 3],
    ARRAY['a,b', 'NULL', NULL, '', '"'], '{abc}', '[0:1][2:3]={{1,2},{3,4}}', '{(1,1),(0,0);(2,2),(1,1)}', ARRAY['{"k": 1}'::json],
    'so "so"', '{sad,glad}', ROW(g, 'a "b", c')::pair, ARRAY[ROW(1, NULL)::pair], 'd' || g, '{ab,cd}', 'keyed'
FROM generate_series(1, 30) g;
--
INSERT INTO keyed (id) SELECT g FROM generate_series(31, 45) g;
--
INSERT INTO keyed (id, i8, n, f4, f8, t, vc, c, by, d, ts, tstz, iv, j, jb, r, ai, p, tm)
SELECT g, -9223372036854775808, 'NaN', 'Infinity', '-0', '', '', '', '', 'infinity', '-infinity', '0044-03-15 12:00+00 BC', '-178000000 years',
    'null', 'null', 'empty', '{}', ROW(NULL, NULL)::pair, '24:00' FROM generate_series(46, 60) g;
--
INSERT INTO keyless TABLE keyed;
--
UPDATE keyed SET i2 = 1;
--
UPDATE keyless SET i2 = 1;
--
UPDATE keyed SET t = NULL, ai = '{7}', e = 'sad', dom = 'new' WHERE id IN (1, 31);
--
UPDATE keyless SET t = 'one' WHERE id = 2;
--
UPDATE keyless SET t = 'one' WHERE id = 32;
--
UPDATE keyless SET t = 'one' WHERE id = 47;
--
DELETE FROM keyed WHERE id % 4 = 0;
--
DELETE FROM keyless WHERE id % 4 = 0;
