package expr

import (
	"cmp"
	"os"
	"os/user"
	"slices"
	"strings"
	"time"

	"github.com/cairn-cdc/cairn/internal/mapping/value"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// Process is what @GETENV can tell about the group and its target. What is empty counts as missing.
type Process struct {
	Group                  string
	Database, User, Server string
}

// Fact is one thing that @GETENV can tell.
type Fact struct {
	Type string
	// Keys are its names. An empty one means that the type alone asks for it.
	Keys []string
	Doc  string
	// Either get reads it for each record, or fixed reads it once.
	get   Func
	fixed func(Process) string
}

func keys(names ...string) []string { return names }

// Facts lists what @GETENV can tell, apart from OSVARIABLE.
var Facts = []Fact{
	{"LASTERR", keys("DBERRNUM"), "The error's Oracle number; 0 outside an exceptions map.", errorNumber, nil},
	{"LASTERR", keys("DBERRMSG"), "The error's text.", errorText, nil},
	{"LASTERR", keys("OPTYPE"), "The failed operation, spelled as for `GGHEADER`.", operation, nil},
	{"LASTERR", keys("ERRTYPE"), "`DB`, or `MAP` if the record failed before it reached the database.", errorType, nil},
	{"GGHEADER", keys("OPTYPE"),
		"`INSERT`, `SQL COMPUPDATE`, `PK UPDATE` (an update that changes the key), `DELETE` or `TRUNCATE`.", operation, nil},
	{"GGHEADER", keys("BEFOREAFTERINDICATOR"), "`BEFORE` for a delete or an update's old row, otherwise `AFTER`.", side, nil},
	{"GGHEADER", keys("COMMITTIMESTAMP"), "The source's commit time, to the microsecond.", commitTime(6), nil},
	{"GGHEADER", keys("TABLENAME", "OBJECTNAME"), "The source table, as `schema.table`.", tableName, nil},
	{"GGHEADER", keys("TRANSACTIONINDICATOR"), "`BEGIN`, `MIDDLE`, `END` or `WHOLE`.", placeInTransaction, nil},
	{"GGHEADER", keys("LOGRBA"), "The number of the record's trail file.", seqno, nil},
	{"GGHEADER", keys("LOGPOSITION"), "The record's offset in that file.", rba, nil},
	{"GGHEADER", keys("RECORDLENGTH"), "The bytes of the record's values.", recordLength, nil},
	{"RECORD", keys("FILESEQNO"), "The number of the record's trail file.", seqno, nil},
	{"RECORD", keys("FILERBA"), "The record's offset in that file.", rba, nil},
	{"RECORD", keys("TIMESTAMP"), "The commit time, to the second.", commitTime(0), nil},
	{"RECORD", keys("TIMESTAMP_PRECISE"), "The commit time, to the microsecond.", commitTime(6), nil},
	{"RECORD", keys("ROWID", "RSN"), "The record's token of that name, or missing.", nil, nil},
	{"TRANSACTION", keys("CSN", "SCN"), "The commit sequence number.", csn, nil},
	{"TRANSACTION", keys("XID", "TRANSACTIONID"), "The source's transaction ID.", xid, nil},
	{"TRANSACTION", keys("TIMESTAMP"), "The commit time, to the second.", commitTime(0), nil},
	{"TRANSACTION", keys("TIMESTAMP_PRECISE"), "The commit time, to the microsecond.", commitTime(6), nil},
	{"TRANSACTION", keys("NAME", "USERID", "USERNAME", "RSN", "PLANNAME", "LOGBSN", "REDOTHREAD", "PROGRAMNAME",
		"CLIENTIDENTIFIER", "MACHINENAME", "OSUSERNAME"), "The record's token of that name, or missing.", nil, nil},
	{"GGFILEHEADER", keys("FILESEQNO"), "The number of the record's trail file.", seqno, nil},
	{"LAG", keys("SEC", ""), "Seconds since the commit.", lag(time.Second), nil},
	{"LAG", keys("MSEC"), "Milliseconds since the commit.", lag(time.Millisecond), nil},
	{"LAG", keys("MIN"), "Minutes since the commit.", lag(time.Minute), nil},
	{"JULIANTIMESTAMP", keys(""), "Now, in whole seconds, as a Julian timestamp.", julianNow(time.Second), nil},
	{"JULIANTIMESTAMP_PRECISE", keys(""), "The same, to the microsecond.", julianNow(time.Microsecond), nil},
	{"GGENVIRONMENT", keys("GROUPNAME"), "The group's name, in upper case.", nil,
		func(p Process) string { return strings.ToUpper(p.Group) }},
	{"GGENVIRONMENT", keys("GROUPTYPE"), "`REPLICAT`.", constant(value.Text("REPLICAT")), nil},
	{"GGENVIRONMENT", keys("HOSTNAME"), "The host's name.", nil, hostName},
	{"GGENVIRONMENT", keys("OSUSERNAME"), "The user that runs the group.", nil, userName},
	{"GGENVIRONMENT", keys("PROCESSID"), "The process ID.", constant(value.Int(int64(os.Getpid()))), nil},
	{"GGENVIRONMENT", keys("DOMAINNAME", "GROUPDESCRIPTION"), "Always missing.", constant(value.In(value.Missing)), nil},
	{"DBENVIRONMENT", keys("DBNAME"), "The login's database.", nil, func(p Process) string { return p.Database }},
	{"DBENVIRONMENT", keys("DBUSER"), "The login's user.", nil, func(p Process) string { return p.User }},
	{"DBENVIRONMENT", keys("SERVERNAME"), "The login's host.", nil, func(p Process) string { return p.Server }},
}

// sessionKeys are the keys of TRANSACTION that may also stand alone.
var sessionKeys = keys("USERNAME", "OSUSERNAME", "MACHINENAME", "PROGRAMNAME", "CLIENTIDENTIFIER")

// untold has the advice for the types of GoldenGate's that cairn does not have.
var untold = map[string]string{
	"STATS":      "use cairn stats",
	"DELTASTATS": "use cairn stats",
	"RECSOUTPUT": "use cairn stats",
}

func buildEnvironment(c *compiler, e *param.Call) Func {
	words := make([]string, max(len(e.Args), 2))
	for i, arg := range e.Args {
		var ok bool
		if words[i], ok = word(arg); !ok {
			return c.fail(arg.At(), "write it as in @GETENV('GGHEADER', 'OPTYPE')", "@GETENV takes literals")
		}
	}
	kind, key := strings.ToUpper(words[0]), strings.ToUpper(words[1])
	switch {
	case untold[kind] != "":
		return c.fail(e.Pos, untold[kind], "@GETENV('%s') is not supported", kind)
	case len(words) > 2:
		return c.fail(e.Pos, "", "@GETENV('%s') takes at most one key", kind)
	case kind == "OSVARIABLE":
		c.out.Volatile = true
		return variable(words[1])
	case kind == "ORATRANSACTION":
		kind = "TRANSACTION"
	case key == "" && slices.Contains(sessionKeys, kind):
		kind, key = "TRANSACTION", kind
	}
	return c.fact(e, kind, key)
}

func (c *compiler) fact(e *param.Call, kind, key string) Func {
	var kinds, known []string
	for _, fact := range Facts {
		kinds = append(kinds, fact.Type)
		switch {
		case fact.Type != kind:
		case slices.Contains(fact.Keys, key):
			return c.read(fact, key)
		default:
			known = append(known, fact.Keys...)
		}
	}
	const see = "docs/functions.md lists what it has"
	if known == nil {
		return c.fail(e.Args[0].At(), cmp.Or(param.Suggest(kind, kinds), see), "@GETENV has no type '%s'", kind)
	}
	return c.fail(e.Args[len(e.Args)-1].At(), cmp.Or(param.Suggest(key, known), see), "@GETENV('%s') has no key '%s'", kind, key)
}

// read compiles a fact, which was asked for by a key.
func (c *compiler) read(fact Fact, key string) Func {
	if slices.Contains(fact.Keys, "TABLENAME") {
		return fact.get // the same for every record that this code sees
	}
	c.out.Volatile = true
	if fact.fixed != nil {
		if text := fact.fixed(c.Process); text != "" {
			return constant(value.Text(text))
		}
		return constant(value.In(value.Missing))
	}
	c.out.Passing = true
	if fact.get != nil {
		return fact.get
	}
	return func(f *Frame) value.Value { return token(f, key) }
}

func variable(name string) Func {
	if text, ok := os.LookupEnv(name); ok {
		return constant(value.Text(text))
	}
	return constant(value.In(value.Missing))
}

func errorNumber(f *Frame) value.Value {
	if f.LastError == nil {
		return value.Int(0)
	}
	return value.Int(int64(f.LastError.Code.Number))
}

func errorText(f *Frame) value.Value {
	if f.LastError == nil {
		return value.In(value.Null)
	}
	return value.Text(strings.ReplaceAll(strings.ToValidUTF8(f.LastError.Message, "?"), "\x00", "?"))
}

func errorType(f *Frame) value.Value {
	switch {
	case f.LastError == nil:
		return value.In(value.Null)
	case f.LastError.Mapping:
		return value.Text("MAP")
	}
	return value.Text("DB")
}

func operation(f *Frame) value.Value {
	rec := f.Record
	switch rec.Op {
	case trail.OpInsert:
		return value.Text("INSERT")
	case trail.OpDelete:
		return value.Text("DELETE")
	case trail.OpUpdate:
		for _, i := range f.Key {
			if was, is := rec.Before.At(i), rec.After.At(i); was.State != trail.Absent && is.State != trail.Absent && was != is {
				return value.Text("PK UPDATE")
			}
		}
		return value.Text("SQL COMPUPDATE")
	}
	return value.Text(strings.ToUpper(rec.Op.String()))
}

func side(f *Frame) value.Value {
	if f.Old {
		return value.Text("BEFORE")
	}
	return value.Text("AFTER")
}

func placeInTransaction(f *Frame) value.Value {
	switch rec := f.Record; {
	case rec.First && rec.Last:
		return value.Text("WHOLE")
	case rec.First:
		return value.Text("BEGIN")
	case rec.Last:
		return value.Text("END")
	}
	return value.Text("MIDDLE")
}

func commitTime(digits uint8) Func {
	return func(f *Frame) value.Value { return value.Instant(f.Record.Txn.Time, digits) }
}

func lag(unit time.Duration) Func {
	return func(f *Frame) value.Value { return value.Int(int64(max(time.Since(f.Record.Txn.Time), 0) / unit)) }
}

func julianNow(unit time.Duration) Func {
	return func(*Frame) value.Value { return value.Int(julianMicros.of(time.Now().Truncate(unit))) }
}

func recordLength(f *Frame) value.Value {
	n := 0
	for _, v := range slices.Concat(f.Record.Before, f.Record.After) {
		n += len(v.Text)
	}
	return value.Int(int64(n))
}

func tableName(f *Frame) value.Value { return value.Text(f.Record.Table.Name.String()) }
func seqno(f *Frame) value.Value     { return value.Int(f.Record.Pos.Seqno) }
func rba(f *Frame) value.Value       { return value.Int(f.Record.Pos.RBA) }
func xid(f *Frame) value.Value       { return value.Text(f.Record.Txn.XID) }

func csn(f *Frame) value.Value {
	if f.Record.Txn.CSN == "" {
		return value.In(value.Missing)
	}
	return value.Of(trail.Text(string(f.Record.Txn.CSN)), trail.KindDecimal)
}

func hostName(Process) string {
	name, _ := os.Hostname() // empty if it is not known
	return name
}

func userName(Process) string {
	if u, err := user.Current(); err == nil {
		return u.Username
	}
	return ""
}
