-- Triggers and cascades have fired on the source, and must not fire again. Foreign keys of every form hold.
CREATE TABLE parents (id int PRIMARY KEY, code text UNIQUE, a int, b int, v int, UNIQUE (a, b));
CREATE TABLE children (id int PRIMARY KEY, parent int REFERENCES parents ON DELETE CASCADE ON UPDATE CASCADE,
    code text REFERENCES parents (code) ON DELETE SET NULL ON UPDATE CASCADE, a int, b int,
    FOREIGN KEY (a, b) REFERENCES parents (a, b) MATCH FULL ON DELETE CASCADE);
CREATE INDEX ON children (parent);
CREATE TABLE tree (id int PRIMARY KEY, up int REFERENCES tree ON DELETE CASCADE);
CREATE TABLE audit (n serial PRIMARY KEY, what text);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN INSERT INTO audit (what) VALUES (TG_OP); NEW.v := coalesce(NEW.v, 0) + 1; RETURN coalesce(NEW, OLD); END $$;
CREATE TRIGGER note BEFORE INSERT OR UPDATE ON parents FOR EACH ROW EXECUTE FUNCTION note();
CREATE TABLE always (id int PRIMARY KEY, v text);
CREATE FUNCTION shout() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN NEW.v := upper(NEW.v); RETURN NEW; END $$;
CREATE TRIGGER shout BEFORE INSERT OR UPDATE ON always FOR EACH ROW EXECUTE FUNCTION shout();
ALTER TABLE always ENABLE ALWAYS TRIGGER shout;
CREATE TABLE p2 (id int PRIMARY KEY);
CREATE TABLE c2 (id int PRIMARY KEY, p int REFERENCES p2);
--
INSERT INTO parents SELECT g, 'c' || g, g, g FROM generate_series(1, 20) g;
INSERT INTO children SELECT g, 1 + g % 20, 'c' || 1 + g % 7, nullif(g % 5, 0), nullif(g % 5, 0) FROM generate_series(1, 60) g;
INSERT INTO tree SELECT g, nullif(g / 2, 0) FROM generate_series(1, 31) g;
INSERT INTO always SELECT g, 'v' FROM generate_series(1, 12) g;
INSERT INTO p2 VALUES (1); INSERT INTO c2 VALUES (1, 1);
--
UPDATE parents SET v = 10; UPDATE always SET v = 'w';
--
UPDATE parents SET id = id + 100 WHERE id <= 8;
--
DELETE FROM parents WHERE id IN (101, 106, 15, 16); DELETE FROM tree WHERE id = 2;
--
TRUNCATE p2, c2; INSERT INTO p2 VALUES (2);
