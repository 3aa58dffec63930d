-- Columns that the target would fill by itself.
CREATE TABLE identity_key (id int GENERATED ALWAYS AS IDENTITY (START 41) PRIMARY KEY, v text);
CREATE TABLE identity_beside (code text PRIMARY KEY, n int GENERATED ALWAYS AS IDENTITY, v text, twice int GENERATED ALWAYS AS (n * 2) STORED);
CREATE TABLE generated (id serial PRIMARY KEY, a int DEFAULT 7, b int GENERATED ALWAYS AS (a * 2) STORED CHECK (b > 0));
CREATE TABLE dropped (gone int, id int PRIMARY KEY, too text, v text);
ALTER TABLE dropped DROP gone, DROP too;
--
INSERT INTO identity_key (v) SELECT 'v' FROM generate_series(1, 12);
INSERT INTO identity_beside (code) SELECT 'c' || g FROM generate_series(1, 12) g;
INSERT INTO generated (a) SELECT g FROM generate_series(1, 12) g;
INSERT INTO generated (a) VALUES (NULL);
INSERT INTO dropped SELECT g, 'v' FROM generate_series(1, 12) g;
--
UPDATE identity_key SET v = 'w'; UPDATE identity_beside SET v = 'w'; UPDATE generated SET a = a + 100; UPDATE dropped SET v = 'w';
--
UPDATE identity_key SET id = DEFAULT WHERE id < 47; UPDATE identity_beside SET n = DEFAULT WHERE n < 7;
--
UPDATE identity_key SET id = DEFAULT WHERE id = 50; UPDATE identity_beside SET v = 'x' WHERE code = 'c1';
