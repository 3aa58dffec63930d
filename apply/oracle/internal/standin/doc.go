// Package standin is a database driver for tests that behaves like godror,
// over the H2 engine in its Oracle mode.
//
// It refuses each use that godror or Oracle would reject or get wrong in
// silence, where H2 would not mind. It fills a copy of Oracle's dictionary
// from H2's, and acts out DBMS_LOCK and GV$SESSION. It has no PL/SQL and no
// deferrable constraints, and says nothing about how Oracle plans a query.
package standin
