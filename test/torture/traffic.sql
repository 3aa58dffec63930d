-- The target lacks this row, so each update of it is a discard.
INSERT INTO ghost VALUES (1);
CREATE SEQUENCE serial;

CREATE FUNCTION dice(sides int) RETURNS int LANGUAGE sql AS 'SELECT 1 + floor(random() * sides)::int';

CREATE PROCEDURE traffic(seed float8, transactions int) LANGUAGE plpgsql AS $$
DECLARE
    payer int; payee int; amount int; slot int;
BEGIN
    PERFORM setseed(seed);
    FOR i IN 1..transactions LOOP
        payer := dice(200); payee := dice(200); amount := dice(100); slot := dice(30);
        UPDATE accounts SET balance = balance - amount WHERE id = payer;
        INSERT INTO history VALUES (payer, amount, repeat('x', amount));
        CASE dice(16)
        WHEN 1 THEN INSERT INTO orders VALUES (nextval('serial'), -amount); -- the target's CHECK refuses it
        WHEN 2 THEN UPDATE ghost SET id = id + 1;
        WHEN 3, 4, 5 THEN INSERT INTO orders VALUES (nextval('serial'), amount);
        WHEN 6, 7 THEN INSERT INTO twins VALUES (slot % 5), (slot % 5);
        WHEN 8, 9 THEN DELETE FROM twins WHERE ctid = (SELECT ctid FROM twins WHERE k = slot % 5 LIMIT 1);
        WHEN 10 THEN UPDATE twins SET k = amount % 5 WHERE ctid = (SELECT ctid FROM twins WHERE k = slot % 5 LIMIT 1);
        WHEN 11, 12, 13 THEN
            DELETE FROM slots WHERE id = slot OR code = amount % 30;
            INSERT INTO slots VALUES (slot, amount % 30, NULLIF(repeat('y', amount % 3), ''));
        WHEN 14, 15 THEN UPDATE slots SET id = slot WHERE code = amount % 30 AND NOT EXISTS (SELECT FROM slots WHERE id = slot);
        ELSE
            IF amount <= 3 THEN
                INSERT INTO history SELECT payer, n, repeat('z', 100) FROM generate_series(1, 400) n; -- spans trail files
            ELSIF amount <= 6 THEN
                TRUNCATE twins;
            END IF;
        END CASE;
        UPDATE accounts SET balance = balance + amount WHERE id = payee;
        IF dice(20) = 1 THEN ROLLBACK; ELSE COMMIT; END IF;
    END LOOP;
END $$;
