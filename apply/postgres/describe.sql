-- Describes the table with OID $1 as one JSON object. A partitioned table answers for all its partitions.
WITH RECURSIVE below AS (
    SELECT $1::oid AS oid
    UNION ALL
    SELECT i.inhrelid FROM below b
    JOIN pg_inherits i ON i.inhparent = b.oid
    JOIN pg_class p ON p.oid = i.inhrelid AND p.relispartition
), above AS (
    SELECT i.inhparent AS oid FROM pg_inherits i JOIN pg_class p ON p.oid = i.inhrelid AND p.relispartition
    WHERE i.inhrelid = $1::oid
    UNION ALL
    SELECT i.inhparent FROM above a JOIN pg_inherits i ON i.inhrelid = a.oid
), family AS (
    SELECT ARRAY(SELECT oid FROM below) AS below, ARRAY(SELECT oid FROM below UNION ALL SELECT oid FROM above) AS whole
), keys AS (
    -- A foreign key puts triggers on both of its tables, and those can be found by index.
    SELECT k.* FROM family f, pg_constraint k
    WHERE k.oid = ANY (ARRAY(SELECT tgconstraint FROM pg_trigger WHERE tgrelid = ANY (f.whole)))
      AND k.contype = 'f' AND k.conparentid = 0 AND to_jsonb(k) ->> 'conperiod' IS DISTINCT FROM 'true'
), typed AS (
    -- The columns of the table and of the tables that its keys tie it to, followed down through domains.
    SELECT a.attrelid, a.attnum, a.atttypid AS type, a.atttypmod AS modifier, a.attnotnull AS required,
           false AS constrained, a.atthasdef AS defaulted
    FROM pg_attribute a
    WHERE a.attrelid = ANY (ARRAY(SELECT $1::oid UNION SELECT conrelid FROM keys UNION SELECT confrelid FROM keys))
      AND a.attnum > 0 AND NOT a.attisdropped
    UNION ALL
    SELECT t.attrelid, t.attnum, d.typbasetype, greatest(t.modifier, d.typtypmod), t.required OR d.typnotnull,
           t.constrained OR EXISTS (SELECT FROM pg_constraint WHERE contypid = d.oid), t.defaulted OR d.typdefault IS NOT NULL
    FROM typed t JOIN pg_type d ON d.oid = t.type AND d.typtype = 'd'
), columns AS (
    SELECT t.attrelid, t.attnum, json_build_object(
        'Name', a.attname, 'Type', format_type(a.atttypid, a.atttypmod), 'Base', format_type(t.type, -1),
        'OID', t.type::bigint, 'Modifier', t.modifier, 'NotNull', t.required, 'Constrained', t.constrained,
        'Defaulted', t.defaulted, 'Identity', a.attidentity::text, 'Generated', a.attgenerated::text <> '',
        'Sequence', coalesce(pg_get_expr(d.adbin, 0) LIKE '%nextval(%', false),
        'Collation', CASE WHEN a.attcollation <> y.typcollation THEN a.attcollation::regcollation::text END,
        'Loose', EXISTS (SELECT FROM pg_collation WHERE oid = a.attcollation AND NOT collisdeterministic),
        'Tree', (SELECT adbin::text FROM pg_attrdef WHERE adrelid = a.attrelid AND adnum = a.attnum AND a.attgenerated::text <> ''),
        'Number', a.attnum) AS body
    FROM typed t
    JOIN pg_type y ON y.oid = t.type AND y.typtype <> 'd'
    JOIN pg_attribute a ON a.attrelid = t.attrelid AND a.attnum = t.attnum
    LEFT JOIN pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum AND a.attgenerated::text = ''
), sides AS (
    SELECT k.oid, s.parent, json_build_object(
        'Table', json_build_object('Schema', n.nspname, 'Table', r.relname), 'Partitioned', r.relkind = 'p',
        'Mine', r.oid = ANY (f.whole),
        'Indexed', EXISTS (SELECT FROM pg_index WHERE indrelid = r.oid AND indkey[0] = ANY (s.numbers)
                           AND indpred IS NULL AND indisvalid),
        'Columns', (SELECT json_agg(c.body ORDER BY array_position(s.numbers, c.attnum)) FROM columns c
                    WHERE c.attrelid = r.oid AND c.attnum = ANY (s.numbers))) AS body
    FROM family f, keys k, LATERAL (VALUES (false, k.conrelid, k.conkey), (true, k.confrelid, k.confkey)) s (parent, rel, numbers)
    JOIN pg_class r ON r.oid = s.rel
    JOIN pg_namespace n ON n.oid = r.relnamespace
)
SELECT json_build_object(
    'Name', json_build_object('Schema', n.nspname, 'Table', r.relname),
    'Kind', r.relkind::text,
    'Stamp', {{stamp}},
    'User', quote_ident(current_user),
    'UTF8', current_setting('server_encoding') IN ('UTF8', 'SQL_ASCII'),
    'Denied', ARRAY(SELECT p FROM unnest('{SELECT,INSERT,UPDATE,DELETE,TRUNCATE}'::text[]) p
                    WHERE NOT (has_table_privilege(r.oid, p)
                               OR CASE WHEN p IN ('DELETE', 'TRUNCATE') THEN false ELSE has_any_column_privilege(r.oid, p) END)),
    'Columns', (SELECT json_agg(body ORDER BY attnum) FROM columns WHERE attrelid = r.oid),
    'Ancestors', (SELECT json_agg(json_build_object('Schema', pn.nspname, 'Table', p.relname))
                  FROM above a JOIN pg_class p ON p.oid = a.oid JOIN pg_namespace pn ON pn.oid = p.relnamespace),
    'PartitionKey', ARRAY(
        SELECT DISTINCT a.attname FROM pg_partitioned_table p JOIN pg_attribute a ON a.attrelid = p.partrelid AND a.attnum > 0
        WHERE p.partrelid = ANY (f.whole)
          AND (a.attnum = ANY (p.partattrs) OR p.partexprs::text ~ (':varattno (0|' || a.attnum || ') '))),
    'Indexes', (SELECT json_agg(json_build_object(
            'Name', x.relname, 'Own', i.indrelid = r.oid, 'Primary', i.indisprimary, 'Valid', i.indisvalid,
            'Unique', i.indisunique OR i.indisexclusion, 'Exclusion', i.indisexclusion, 'Deferrable', NOT i.indimmediate,
            'Computed', i.indexprs IS NOT NULL OR i.indpred IS NOT NULL,
            'Standard', NOT EXISTS (
                SELECT FROM generate_series(0, i.indnkeyatts - 1) place
                JOIN pg_opclass o ON o.oid = i.indclass[place]
                JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[place]
                WHERE NOT o.opcdefault OR a.attcollation <> i.indcollation[place]),
            'Columns', ARRAY(
                SELECT a.attname FROM pg_attribute a
                WHERE a.attrelid = i.indrelid AND a.attnum > 0 AND NOT a.attisdropped
                  AND (a.attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts - 1])
                       OR concat(i.indexprs, i.indpred) ~ (':varattno (0|' || a.attnum || ') '))
                ORDER BY array_position(i.indkey::int2[], a.attnum), a.attnum),
            'Clash', CASE WHEN NOT i.indimmediate THEN json_build_object(
                'Table', i.indrelid::regclass::text, 'Predicate', pg_get_expr(i.indpred, i.indrelid),
                'NullsEqual', coalesce((to_jsonb(i) ->> 'indnullsnotdistinct')::bool, false),
                'Terms', ARRAY(SELECT pg_get_indexdef(i.indexrelid, place, false) FROM generate_series(1, i.indnkeyatts) place),
                'Operators', ARRAY(
                    SELECT format('OPERATOR(%s.%s)', o.oprnamespace::regnamespace, o.oprname)
                    FROM pg_constraint k, unnest(k.conexclop) WITH ORDINALITY e (op, place) JOIN pg_operator o ON o.oid = e.op
                    WHERE k.conrelid = i.indrelid AND k.conindid = i.indexrelid AND k.contype <> 'f' ORDER BY e.place)) END)
        ORDER BY NOT (i.indisprimary AND i.indrelid = r.oid), x.relname)
        FROM pg_index i JOIN pg_class x ON x.oid = i.indexrelid
        WHERE i.indrelid = ANY (f.below) AND i.indisready AND (i.indrelid = r.oid OR NOT x.relispartition)),
    'Checks', (SELECT json_agg(json_build_object(
            'Name', k.conname,
            'Test', CASE WHEN k.conrelid = r.oid AND 0 < ALL (k.conkey) THEN pg_get_expr(k.conbin, k.conrelid) END,
            'Columns', ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = k.conrelid AND attnum > 0 AND NOT attisdropped
                             AND (attnum = ANY (k.conkey) OR 0 = ANY (k.conkey)) ORDER BY attnum))
        ORDER BY k.conname)
        FROM pg_constraint k
        WHERE k.conrelid = ANY (f.below) AND k.contype = 'c' AND (k.conrelid = r.oid OR k.coninhcount = 0)
          AND to_jsonb(k) ->> 'conenforced' IS DISTINCT FROM 'false'),
    'Keys', (SELECT json_agg(json_build_object(
            'Name', k.conname, 'MatchFull', k.confmatchtype = 'f',
            'Cascades', k.confdeltype NOT IN ('a', 'r') OR k.confupdtype NOT IN ('a', 'r'),
            'Child', (SELECT body FROM sides s WHERE s.oid = k.oid AND NOT s.parent),
            'Parent', (SELECT body FROM sides s WHERE s.oid = k.oid AND s.parent))
        ORDER BY k.conname, k.oid) FROM keys k),
    'Reactions', (SELECT json_agg(json_build_object('Name', name, 'Mode', mode::text) ORDER BY name) FROM (
        SELECT 'trigger ' || quote_ident(tgname), tgenabled FROM pg_trigger WHERE tgrelid = ANY (f.below) AND NOT tgisinternal
        UNION ALL
        SELECT 'rule ' || quote_ident(rulename), ev_enabled FROM pg_rewrite WHERE ev_class = r.oid AND ev_type <> '1'
    ) reactions (name, mode)))
FROM family f, pg_class r JOIN pg_namespace n ON n.oid = r.relnamespace
WHERE r.oid = $1::oid
