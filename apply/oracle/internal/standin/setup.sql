-- Run once for a database. The tables that refresh.sql leaves alone are for tests to fill.
CREATE TABLE nls_database_parameters AS SELECT 'NLS_CHARACTERSET' parameter, CAST('AL32UTF8' AS VARCHAR) "VALUE";
CREATE TABLE all_users (username VARCHAR, oracle_maintained VARCHAR);
CREATE TABLE all_objects (owner VARCHAR, object_name VARCHAR, object_type VARCHAR, last_ddl_time DATE);
CREATE TABLE all_synonyms (owner VARCHAR, synonym_name VARCHAR, table_owner VARCHAR, table_name VARCHAR, db_link VARCHAR);
CREATE TABLE all_tables (owner VARCHAR, table_name VARCHAR, nested VARCHAR, secondary VARCHAR, dropped VARCHAR, iot_name VARCHAR);
CREATE TABLE all_tab_cols (
  owner VARCHAR, table_name VARCHAR, column_name VARCHAR, internal_column_id INT, data_type VARCHAR, data_length BIGINT,
  char_length BIGINT, char_used VARCHAR, data_precision INT, data_scale INT, nullable VARCHAR, default_length INT,
  virtual_column VARCHAR, collation VARCHAR, user_generated VARCHAR);
CREATE TABLE all_tab_identity_cols (owner VARCHAR, table_name VARCHAR, column_name VARCHAR, generation_type VARCHAR);
CREATE TABLE all_constraints (
  owner VARCHAR, constraint_name VARCHAR, constraint_type VARCHAR, table_name VARCHAR, r_owner VARCHAR, r_constraint_name VARCHAR,
  delete_rule VARCHAR, index_name VARCHAR, status VARCHAR, deferrable VARCHAR, validated VARCHAR, search_condition_vc VARCHAR);
CREATE TABLE all_cons_columns (owner VARCHAR, constraint_name VARCHAR, column_name VARCHAR, position INT);
CREATE TABLE all_indexes (owner VARCHAR, index_name VARCHAR, table_owner VARCHAR, table_name VARCHAR, uniqueness VARCHAR);
CREATE TABLE all_ind_columns (index_owner VARCHAR, index_name VARCHAR, column_name VARCHAR, column_position INT);
CREATE TABLE all_triggers (owner VARCHAR, trigger_name VARCHAR, table_owner VARCHAR, table_name VARCHAR, status VARCHAR);
CREATE TABLE all_part_key_columns (owner VARCHAR, name VARCHAR, object_type VARCHAR, column_name VARCHAR, column_position INT);
CREATE TABLE all_subpart_key_columns AS SELECT * FROM all_part_key_columns;
CREATE TABLE all_procedures (
  owner VARCHAR, object_name VARCHAR, procedure_name VARCHAR, object_type VARCHAR, object_id INT, subprogram_id INT);
CREATE TABLE all_arguments (
  object_id INT, subprogram_id INT, position INT, argument_name VARCHAR, data_type VARCHAR, in_out VARCHAR,
  defaulted VARCHAR DEFAULT 'N', data_level INT DEFAULT 0);
CREATE TABLE modules (sid INT, module VARCHAR, action VARCHAR);
CREATE VIEW gv$session AS SELECT sid, 7 serial#, 1 inst_id, module, action, 'CAIRN' username
  FROM modules WHERE sid IN (SELECT session_id FROM information_schema.sessions);
COMMIT
