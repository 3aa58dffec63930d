-- Names that need quoting, or that cairn's own SQL uses.
CREATE SCHEMA "Odd ""schema""";
CREATE TABLE "Odd ""schema"""."select; --" ("Key" int PRIMARY KEY, "key" text, "a""b" text, "$1" int, "é ü" text, "%s" text CHECK ("%s" <> '%d'));
CREATE TABLE "Odd ""schema"""."Select; --" (t int, u int, _n int CHECK (_n > 0), _1 text, ordinality int REFERENCES "Odd ""schema"""."select; --");
ALTER TABLE "Odd ""schema"""."Select; --" REPLICA IDENTITY FULL;
CREATE TABLE u (t int PRIMARY KEY, _n int CHECK (_n > 0), c int UNIQUE DEFERRABLE);
--
INSERT INTO "Odd ""schema"""."select; --" SELECT g, 'k', '''); DROP TABLE u; --', g, 'é', '%' FROM generate_series(1, 12) g;
INSERT INTO "Odd ""schema"""."Select; --" SELECT g, g, g, 'v', g FROM generate_series(1, 12) g;
INSERT INTO u SELECT g, g, g FROM generate_series(1, 12) g;
--
UPDATE "Odd ""schema"""."select; --" SET "$1" = 0, "%s" = 'x'; UPDATE "Odd ""schema"""."Select; --" SET _n = _n + 1;
UPDATE u SET _n = _n + 1, c = 13 - c;
--
DELETE FROM "Odd ""schema"""."Select; --" WHERE t < 6; DELETE FROM "Odd ""schema"""."select; --" WHERE "Key" < 6;
