// Package test runs the scripts in testdata/<area>/*.txtar against the built
// binary, each in a cairn home of its own. To run one:
//
//	go test ./test -run TestScripts/area/name
//
// CAIRN_BIN names a binary to test instead of building one.
//
// The language is that of github.com/rogpeppe/go-internal/testscript, with the
// commands below. A leading ! expects a command to fail. When a script ends,
// every process that it started is killed, background groups included.
//
// # Programs
//
//	cairn ARG...             short for exec cairn; use exec to run it in the background
//	ggsci WORD...            types a line into cairn shell
//	exits N PROGRAM ARG...   runs a program and expects exit status N
//	pid VAR                  sets $VAR to the process id of the latest background exec
//	signal NAME PID|GROUP    sends TERM, INT, KILL, HUP, STOP or CONT
//	exited N PID             after wait: the process that pid named ended with status N
//	port VAR                 sets $VAR to a free address, 127.0.0.1:PORT
//	get URL                  fetches a page to standard output, and expects status 200
//	dashboard FILE ADDR      expects Prometheus to answer every query of a Grafana dashboard
//
// # Databases
//
// DB is a PostgreSQL URL or sqlite:FILE. SQL is text, or a file whose name ends
// in .sql. A row is its columns joined by |, with NULL for a null.
//
//	pgdb VAR...              makes empty databases in the shared cluster; sets $VAR to the URL,
//	                         ${VAR_NAME} to the name and ${VAR_ADDR} to HOST:PORT
//	target VAR...            pgdb; but a script named *.each.txtar is run a second time (as name#01),
//	                         with SQLite files. The conditions [postgres] and [sqlite] tell which
//	pgcluster VAR [SETTING=VALUE...]
//	                         the same, in a cluster of the script's own
//	pgctl VAR stop|crash|start|restart
//	sql DB SQL               runs statements and prints their rows
//	rows DB SQL [ROW...]     expects exactly these rows, in order
//	same DB DB SQL           expects the same rows, and at least one, from both
//	session NAME DB SQL      runs SQL on a connection that stays open, to hold a lock
//	pgbench ARG...           runs pgbench; give the URL last
//
// Roles and replication slots belong to a whole cluster, and scripts run in
// parallel. Every role but postgres logs in with a password.
//
// # Other sources
//
//	wal2json VAR             pgdb, in a cluster that has the plug-in; $WAL2JSON_BIN has its programs
//	kafka VAR TOPIC [PASSWORD]
//	                         starts a fake broker with two partitions; with a password, it needs
//	                         TLS (ca.pem) and SASL as the user app
//	produce PARTITION FILE FROM TO
//	                         sends the file's lines once for each number, which replaces #
//	expire TOPIC PARTITION N removes the offsets before N
//
// # Files and checks
//
//	expand FILE...           replaces each ${VAR} in the files
//	json CHECK...            checks the JSON on standard output
//	eventually COMMAND [&& COMMAND...]
//	                         repeats the commands until all pass, for up to a minute; it takes
//	                         those of this page, and exec, stdout, stderr, grep and exists
//
// A CHECK is PATH=VALUE, PATH!=VALUE, PATH~REGEXP, PATH>NUMBER, PATH<NUMBER, or
// PATH:VAR, which sets $VAR. A PATH is keys and indexes joined by dots, and
// len is the length of an array:
//
//	eventually cairn stats rep1 --json && json tables.len=1 tables.0.total.inserts>2
//
// $REPO is the top of the repository, and $PGBIN the folder of PostgreSQL's programs.
// The condition [samples] holds when $CAIRN_SAMPLES names the folder of samples.
package test
