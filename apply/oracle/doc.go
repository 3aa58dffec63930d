// Package oracle applies changes to Oracle 12.2 or later, through godror.
//
// It has run only against a stand-in, so it keeps to the few bindings whose
// behaviour godror's source makes plain. Numbers and times are checked and
// rounded in Go and travel as text; a value that Oracle or godror would change
// in silence is refused. Nothing but Commit commits: TRUNCATE is a DELETE, and
// DDL is refused inside a transaction.
//
// godror needs cgo. Without it, New only says that Oracle is left out.
package oracle

// Scheme starts the URL of an Oracle target: oracle://[user[:password]@]connect-string.
const Scheme = "oracle://"
