-- Run after each DDL statement. H2's own dictionary is too slow to join through views.
DELETE FROM all_users;
INSERT INTO all_users SELECT schema_name, CASE WHEN schema_name IN ('INFORMATION_SCHEMA', 'DICT') THEN 'Y' ELSE 'N' END
  FROM information_schema.schemata;

DELETE FROM all_objects;
INSERT INTO all_objects
  SELECT table_schema, table_name, DECODE(table_type, 'VIEW', 'VIEW', 'TABLE'), SYSDATE FROM information_schema.tables
  UNION ALL SELECT synonym_schema, synonym_name, 'SYNONYM', SYSDATE FROM information_schema.synonyms;

DELETE FROM all_synonyms;
INSERT INTO all_synonyms SELECT synonym_schema, synonym_name, synonym_for_schema, synonym_for, NULL FROM information_schema.synonyms;

DELETE FROM all_tables;
INSERT INTO all_tables SELECT owner, object_name, 'NO', 'N', 'NO', NULL FROM all_objects WHERE object_type = 'TABLE';

-- H2 forgets a size's unit, so a column counts bytes if its comment is BYTE.
DELETE FROM all_tab_cols;
INSERT INTO all_tab_cols SELECT table_schema, table_name, column_name, ordinal_position,
  CASE data_type
    WHEN 'CHARACTER VARYING' THEN 'VARCHAR2' WHEN 'CHARACTER' THEN 'CHAR' WHEN 'CHARACTER LARGE OBJECT' THEN 'CLOB'
    WHEN 'BINARY VARYING' THEN 'RAW' WHEN 'BINARY LARGE OBJECT' THEN 'BLOB'
    WHEN 'REAL' THEN 'BINARY_FLOAT' WHEN 'DOUBLE PRECISION' THEN 'BINARY_DOUBLE'
    WHEN 'NUMERIC', 'DECFLOAT', 'SMALLINT', 'INTEGER', 'BIGINT' THEN 'NUMBER'
    WHEN 'TIMESTAMP' THEN DECODE(datetime_precision, 0, 'DATE', 'TIMESTAMP(' || datetime_precision || ')')
    WHEN 'TIMESTAMP WITH TIME ZONE' THEN 'TIMESTAMP(' || datetime_precision || ') WITH TIME ZONE'
    ELSE data_type END,
  character_maximum_length,
  CASE WHEN data_type IN ('CHARACTER VARYING', 'CHARACTER') THEN character_maximum_length ELSE 0 END,
  CASE WHEN data_type IN ('CHARACTER VARYING', 'CHARACTER') THEN DECODE(remarks, 'BYTE', 'B', 'C') END,
  CASE WHEN data_type = 'NUMERIC' THEN numeric_precision END,
  CASE WHEN data_type LIKE 'TIMESTAMP%' THEN datetime_precision ELSE numeric_scale END,
  LEFT(is_nullable, 1), LENGTH(column_default), DECODE(is_generated, 'ALWAYS', 'YES', 'NO'), NULL, 'YES'
  FROM information_schema.columns WHERE table_schema NOT IN ('INFORMATION_SCHEMA', 'DICT');

DELETE FROM all_tab_identity_cols;
INSERT INTO all_tab_identity_cols SELECT table_schema, table_name, column_name, identity_generation
  FROM information_schema.columns WHERE is_identity = 'YES';

DELETE FROM all_constraints;
INSERT INTO all_constraints SELECT k.constraint_schema, k.constraint_name,
  DECODE(k.constraint_type, 'FOREIGN KEY', 'R', LEFT(k.constraint_type, 1)), k.table_name,
  r.unique_constraint_schema, r.unique_constraint_name, DECODE(r.delete_rule, 'RESTRICT', 'NO ACTION', r.delete_rule),
  k.index_name, 'ENABLED', 'NOT DEFERRABLE', 'VALIDATED', NULL
  FROM information_schema.table_constraints k LEFT JOIN information_schema.referential_constraints r
  ON r.constraint_schema = k.constraint_schema AND r.constraint_name = k.constraint_name;

DELETE FROM all_cons_columns;
INSERT INTO all_cons_columns
  SELECT constraint_schema, constraint_name, column_name, NVL(position_in_unique_constraint, ordinal_position)
  FROM information_schema.key_column_usage
  UNION ALL SELECT constraint_schema, constraint_name, column_name, NULL FROM information_schema.constraint_column_usage
  WHERE constraint_name IN (SELECT constraint_name FROM all_constraints WHERE constraint_type = 'C');

DELETE FROM all_indexes;
INSERT INTO all_indexes SELECT index_schema, index_name, table_schema, table_name,
  CASE WHEN index_type_name IN ('PRIMARY KEY', 'UNIQUE INDEX') THEN 'UNIQUE' ELSE 'NONUNIQUE' END FROM information_schema.indexes;

DELETE FROM all_ind_columns;
INSERT INTO all_ind_columns SELECT index_schema, index_name, column_name, ordinal_position FROM information_schema.index_columns;
COMMIT
