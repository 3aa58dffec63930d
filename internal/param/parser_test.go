package param

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/trail"
)

const noHome home.Home = "/nonexistent"

func mustParse(t *testing.T, text string) *File {
	t.Helper()
	f, err := Parse(noHome, "g.prm", text)
	if err != nil {
		t.Fatalf("%s\n%v", text, err)
	}
	return f
}

func problemsOf(t *testing.T, text string) Problems {
	t.Helper()
	_, err := Parse(noHome, "g.prm", text)
	var ps Problems
	if !errors.As(err, &ps) {
		t.Fatalf("%.200s\nwas not refused: %v", text, err)
	}
	return ps
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

// show spells an expression with every grouping explicit.
func show(e Expr) string {
	switch e := e.(type) {
	case *Number:
		return e.Text
	case *String:
		return "<" + e.Value + ">"
	case *Column:
		return strings.TrimPrefix(e.Qualifier.String()+"."+e.String(), ".")
	case *State:
		return "@" + e.Name
	case *Unary:
		return fmt.Sprintf("(%s %s)", e.Op, show(e.X))
	case *Binary:
		return fmt.Sprintf("(%s %s %s)", show(e.X), e.Op, show(e.Y))
	case *Call:
		var args []string
		for _, arg := range e.Args {
			args = append(args, show(arg))
		}
		return e.Name + "[" + strings.Join(args, " ") + "]"
	}
	return ""
}

// outline spells a file's MAPs, with their COLMAPs.
func outline(f *File) string {
	var lines []string
	for _, m := range f.Replicat.Maps {
		line := m.Source.String() + ">" + m.Target.String()
		if m.ColMap != nil {
			for _, c := range m.ColMap.Columns {
				line += " " + c.Name.String() + "=" + show(c.Value)
			}
		}
		if m.Exceptions != nil {
			line += " !" + m.Exceptions.Target.String()
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "; ")
}

func TestMapsAsPeopleWriteThem(t *testing.T) {
	for text, want := range map[string]string{
		"map a.b target c.d;":                                                                 "a.b>c.d",
		"MAP a.b,TARGET c.d;MAP e.f,TARGET g.h ; ;":                                           "a.b>c.d; e.f>g.h",
		"MAP a.b, & -- why\n\n TARGET c.d--note\n;":                                           "a.b>c.d",
		"COMMENT it's old\nMAP a.b,\nCOMMENT too\nTARGET c.d;":                                "a.b>c.d",
		"MAP c##ggs.t$1, TARGET \"a \"\"b\".\"C.d\";":                                         `c##ggs.t$1>"a ""b"."C.d"`,
		"MAP my-db.café, TARGET\u00a0x.表;":                                                    "my-db.café>x.表",
		"SOURCECATALOG p\nMAP a.b, TARGET a.b;MAP q.a.b TARGET t;":                            "p.a.b>a.b; q.a.b>t",
		"MAP procedure, TARGET p; MAP procedure.a TARGET q;":                                  "procedure>p; procedure.a>q",
		"MAP a, COLMAP (x = 1 y = 2,), TARGET b;":                                             "a>b x=1 y=2",
		"MAP a, TARGET b, COLMAP (\ncomment = c,\nmap =\ncomment\n);":                         "a>b comment=c map=comment",
		"MAP a, TARGET b, COLMAP (x = '-- ; & #m() it''s');":                                  "a>b x=<-- ; & #m() it's>",
		"-- \xb5\xc4 in another character set\rMAP a, TARGET b;\r":                            "a>b",
		"MAP a, TARGET b; MAP a, TARGET c; MAP z, TARGET z; MAP A, TARGET x, EXCEPTIONSONLY;": "a>b; a>c !x; z>z",
		"MAP s.a, TARGET b; MAP s.c, TARGET d; MAP s.*, TARGET x, EXCEPTIONSONLY;":            "s.a>b !x; s.c>d !x",
		"MAP s.*, TARGET t.*, MAPEXCEPTION (TARGET x COLMAP (e = 1)), COLMAP (k = 2);":        "s.*>t.* k=2 !x",
	} {
		same(t, text, outline(mustParse(t, text)), want)
	}
}

func TestExpressions(t *testing.T) {
	for text, want := range map[string]string{
		`a + b * -c \ 2 - .5e3`:                 `((a + ((b * (NEG c)) \ 2)) - .5e3)`,
		"a=1 or b<>2 and not c>=3":              "((a = 1) OR ((b <> 2) AND (NOT (c >= 3))))",
		"(a OR b) AND order_id != android":      "((a OR b) AND (order_id <> android))",
		"a = @present AND b <> @NULL":           "((a = @PRESENT) AND (b <> @NULL))",
		`@strcat (before.a, ",", "", @datenow)`: `STRCAT[before.a "," <> DATENOW[]]`,
		"@IF(@COLTEST(a, NULL), 0, a)--1\n":     "IF[COLTEST[a NULL] 0 a]",
		"9007199254740993.10":                   "9007199254740993.10",
	} {
		same(t, text, show(mustParse(t, "MAP a, TARGET b, WHERE ("+text+");").Replicat.Maps[0].Where), want)
	}
}

func TestMacros(t *testing.T) {
	for text, want := range map[string]string{
		"MACRO #t PARAMS (#n) BEGIN MAP s.#n, TARGET t.#N; END;\n#T(a)\n#t (b)":                             "s.a>t.a; s.b>t.b",
		"MACRO #c PARAMS (#x) BEGIN a = '#x', #x END;\nMAP s, TARGET t, COLMAP (#c({b = 1, c = 2}));":       "s>t a=<#x> b=1 c=2",
		"MACRO #f PARAMS (#x #xy) BEGIN #xy + #x END;\nMAP s, TARGET t, COLMAP (a = #f(@F(1, 2), ','));":    "s>t a=(<,> + F[1 2])",
		"MACRO #s BEGIN hr -- it's END;\nEND;\nMAP #s().a, TARGET #s.*;":                                    "hr.a>hr.*",
		"MACRO #x BEGIN\n, TARGET x, EXCEPTIONSONLY;\nEND;\nMAP a, TARGET b;\nMAP a #x()":                   "a>b !x",
		"MACROCHAR $\nMACRO $a PARAMS ($n) BEGIN t_$n END;\nMACRO $b BEGIN $a(1) END;\nMAP $b() TARGET c#;": "t_1>c#",
		"MACRO #o BEGIN\nEND RUNTIME\nBATCHSQL\nEND;\n#o()\nMAP a, TARGET b;":                               "a>b",
	} {
		same(t, text, outline(mustParse(t, text)), want)
	}
}

func TestTogglesBindToTheMapsBelow(t *testing.T) {
	maps := mustParse(t, `MAP a, TARGET a;
		HANDLECOLLISIONS UNTIL CSN 0/10
		IGNOREDELETES
		MAP b, TARGET b;
		MAP c, TARGET c, NOHANDLECOLLISIONS, INSERTALLRECORDS;
		GETDELETES
		MAP d, TARGET d, HANDLECOLLISIONS, MAPEXCEPTION (TARGET x, INSERTALLRECORDS);`).Replicat.Maps
	same(t, "a", maps[0].Toggles, Toggles{})
	same(t, "b", maps[1].Toggles, Toggles{HandleCollisions: true, Until: "16", IgnoreDeletes: true})
	same(t, "c", maps[2].Toggles, Toggles{IgnoreDeletes: true, InsertAllRecords: true})
	same(t, "d", maps[3].Toggles, Toggles{HandleCollisions: true})
	same(t, "d's exceptions", maps[3].Exceptions.Toggles, Toggles{InsertAllRecords: true})
}

func TestEachToggleHasAFieldOfItsOwn(t *testing.T) {
	seen := map[Toggles]string{{}: "the default"}
	for _, row := range toggles {
		maps := mustParse(t, row.names[0]+"\nMAP a TARGET a;\n"+row.names[1]+"\nMAP b TARGET b;").Replicat.Maps
		if other, ok := seen[maps[0].Toggles]; ok {
			t.Errorf("%s does the same as %s", row.names[0], other)
		}
		seen[maps[0].Toggles] = row.names[0]
		same(t, row.names[1], maps[1].Toggles, Toggles{})
	}
}

func TestMapOptions(t *testing.T) {
	r := mustParse(t, `MAP PROCEDURE s.p, TARGET t.p;
		MAP s.a, TARGET t.a, KEYCOLS (id, "Seq"),
		FILTER (ON UPDATE, ON DELETE, a > 0, RAISEERROR 21000), FILTER (IGNORE INSERT b),
		SQLEXEC (ID q, QUERY 'select 1' " from
		  t", PARAMS (p1 = a + 1), ERROR RAISE, EXEC ONCE, BEFOREFILTER, ON INSERT),
		SQLEXEC (SPNAME pkg.look, NOPARAMS, DBOP, ALLPARAMS REQUIRED),
		COMPARECOLS (ON UPDATE KEYINCLUDING (ts), ON DELETE ALL),
		RESOLVECONFLICT (UPDATEROWEXISTS, (d, USEDELTA, COLS (n)), (DEFAULT, USEMAXEQ (ts))),
		RESOLVECONFLICT (DELETEROWMISSING, (DEFAULT, DISCARD));`).Replicat
	m := r.Maps[0]
	same(t, "procedure", r.Procedures[0].Source.String(), "s.p")
	same(t, "keys", fmt.Sprint(m.KeyCols), `[id "Seq"]`)
	for _, f := range m.Filters {
		same(t, "filter", f.Ops, Ops(1<<trail.OpUpdate|1<<trail.OpDelete))
	}
	same(t, "raise", m.Filters[0].Raise, 21000)
	q, call := m.SQL[0], m.SQL[1]
	same(t, "query", strings.Fields(q.Query), []string{"select", "1", "from", "t"})
	same(t, "its options", q.OnError == SQLRaise && q.Exec == ExecOnce && q.BeforeFilter && q.Ops == 1<<trail.OpInsert, true)
	same(t, "its parameter", show(q.Params[0].Value), "(a + 1)")
	same(t, "call", call.ID.Name == "look" && call.DBOp && call.ParamsRequired && call.Ops == RowOps, true)
	same(t, "compare", []CompareMode{m.OnUpdate.Mode, m.OnDelete.Mode}, []CompareMode{CompareKeyIncluding, CompareAll})
	delta, newest := m.Resolves[0].Resolutions[0], m.Resolves[0].Resolutions[1]
	same(t, "resolutions",
		fmt.Sprintf("%s %v %s %v", methodNames[delta.Method], delta.Columns, methodNames[newest.Method], newest.Column),
		"USEDELTA [n] USEMAXEQ ts")
	same(t, "missing",
		m.Resolves[1].Conflict.String()+" "+methodNames[m.Resolves[1].Resolutions[0].Method], "DELETEROWMISSING DISCARD")
}

func TestReplicatSettings(t *testing.T) {
	f := mustParse(t, `SETENV (A = x.y z)
		SETENV ("B=2")
		REPLICAT Rep1;
		EXTTRAIL ./dirdat/aa -- the trail
		BATCHSQL BATCHTRANSOPS 10, &
		  OPSPERBATCH 20,
		  BYTESPERQUEUE 2MB
		GROUPTRANSOPS 0
		MAX_APPLY_PARALLELISM 3
		DBOPTIONS NOSUPPRESSTRIGGERS SETTAG 0xA
		CHECKPOINTTABLE ggs.chk
		DISCARDFILE "my file.dsc", PURGE MEGABYTES 2
		DISCARDROLLOVER ON friday AT 2:05
		REPORTCOUNT EVERY 1 MINUTE, RATE
		SQLEXEC 'vacuum' EVERY 2 hours
		DEFERAPPLYINTERVAL 10 MINS
		REPLACEBADCHAR SUBSTITUTE ? FORCECHECK
		END 2027-1-2 3:04:05.5+01:00`)
	r := f.Replicat
	same(t, "group", f.Group, "rep1")
	same(t, "environment", []Secret{f.Env[0].Value, f.Env[1].Value}, []Secret{"x.y z", "2"})
	same(t, "trail", f.Trail, Setting[string]{"./dirdat/aa", Pos{"g.prm", 4, 3}})
	same(t, "sizes", []int{
		r.Batch.TransOps.Value, r.Batch.OpsPerBatch.Value, r.Batch.BytesPerQueue.Value, r.GroupTransOps.Value, r.Parallelism.Value,
	}, []int{10, 20, 2 << 20, 1, 3})
	same(t, "options", fmt.Sprintln(r.FireTriggers.Value, r.Tag.Value, r.CheckpointSchema.Value), "true 0a ggs\n")
	same(t, "discards", r.Discard, Discarding{
		Path: Setting[string]{"my file.dsc", Pos{"g.prm", 12, 3}}, Purge: true, MaxBytes: 2 << 20,
		Rollover: Calendar{{2, 5, true, time.Friday}},
	})
	same(t, "count", f.Report.Count.Value, ReportCount{Every: time.Minute, Rate: true})
	same(t, "intervals", []time.Duration{r.SQL[0].Every, r.Defer.Value}, []time.Duration{2 * time.Hour, 10 * time.Minute})
	same(t, "bad characters", r.BadChar.Value, BadChar{Replace: true, With: "?"})
	same(t, "end", r.End.Value.UTC(), time.Date(2027, 1, 2, 2, 4, 5, 5e8, time.UTC))
}

func TestWhatCairnDoesAnywayIsAccepted(t *testing.T) {
	for _, line := range []string{
		"CHECKSEQUENCEVALUE", "INSERTUPSERTS", "NOFILTERDUPS", "EXCLUDEWILDCARDOBJECTSONLY", "DBOPTIONS NOALLOWLOBDATATRUNCATE",
		"DBOPTIONS _NOAUTOMATICSEQUENCEFLUSH", "SOURCECHARSET PASSTHRU", "SOURCECHARSET OVERRIDE UTF-8",
	} {
		same(t, line+": notes", len(mustParse(t, "REPLICAT g\n"+line).Notes), 1)
	}
}

func TestLogins(t *testing.T) {
	const url = "postgres://u:a--b,c;d#e@h1,h2/db?x=1&y=2"
	for text, want := range map[string]string{
		"TARGETDB " + url:                             url + "||||",
		"TARGETDB " + url + "; -- note":               url + "||||",
		"TARGETDB '" + url + "', USERIDALIAS a":       url + "||||a",
		"TARGETDB " + url + ",USERID u,PASSWORD p#1":  url + "|u||p#1|",
		"TARGETDB sqlite:a.db &\n USERID u":           "sqlite:a.db|u|||",
		"USERID c##u@h:1521/s,\n PASSWORD 'a b''c'":   "|c##u|h:1521/s|a b'c|",
		"USERID u/p@ss@tns":                           "|u|tns|p@ss|",
		"USERID u\nPASSWORD a,b;c--d\nTARGETDB \"d\"": "d|u||a,b;c--d|",
	} {
		l := mustParse(t, text).Login
		got := []string{string(l.Database.Value), l.User.Value, l.Service, string(l.Password.Value), l.Alias.Value}
		same(t, text, strings.Join(got, "|"), want)
	}
}

func TestExtractSettings(t *testing.T) {
	f := mustParse(t, `GETTRUNCATES
		EXTTRAIL dirdat/aa, MEGABYTES 3
		TABLEEXCLUDE public.tmp*, public.log
		TRANLOGOPTIONS EXCLUDETAG 0A EXCLUDETAG +
		HEARTBEATINTERVAL 5 SECONDS
		INITIALLOAD
		TABLE public.*;
		TABLE public.tmp_kept;`)
	same(t, "kind, with no EXTRACT line", f.Kind, KindExtract)
	e := f.Extract
	same(t, "settings", fmt.Sprint(e.FileBytes.Value>>20, e.ExcludeTags, e.Heartbeat.Value, e.InitialLoad.Value), "3 [0a +] 5s true")
	for table, want := range map[string]bool{"a": true, "tmp1": false, "LOG": false, "tmp_kept": true} {
		same(t, table, e.Captures(trail.Name{Schema: "public", Table: table}), want)
	}
}

func TestKafka(t *testing.T) {
	for _, start := range []string{
		"SOURCEKAFKA BROKERS ('a:1', b:2), TOPICS (x.y, format-z), PARTITIONS (3, 0-1)",
		"SOURCEKAFKA 'a:1,b:2' TOPICS x.y, format-z, PARTITIONS 0, 1, 3",
		"SOURCEKAFKA a:1, b:2\nSOURCEKAFKA TOPIC x.y TOPIC format-z PARTITIONS 0-1 PARTITION 3",
	} {
		k := mustParse(t, start+", FORMAT Ogg-JSON, &\n FORMATOPTIONS (time-unit = 'ms') CAFILE ca.pem &\n"+
			"SASL scram-sha-256 USERID a@b PASSWORD p").Extract.Kafka
		same(t, start, fmt.Sprintln(k.Brokers, k.Topics, k.Partitions, k.Format.Value, k.Options[0].Name, k.Options[0].Value,
			k.TLS.CAFile, k.SASL.Mechanism, k.SASL.Login.User.Value, string(k.SASL.Login.Password.Value)),
			"[a:1 b:2] [x.y format-z] [0 1 3] ogg-json time-unit ms ca.pem SCRAM-SHA-256 a@b p\n")
	}
}

func TestManagerSettings(t *testing.T) {
	f := mustParse(t, `PORT 7809
		DYNAMICPORTLIST 7810-7820, 7830
		ACCESSRULE, PROG *, IPADDR 10.0.*.*, ALLOW
		AUTOSTART REPLICAT r*
		AUTORESTART ER *, RETRIES 3, WAITSECONDS 5, RESETMINUTES 60
		AUTORESTART ext
		SCHEDULE Rep, EVERY 1 HOUR
		JOBQUEUEPROCESSES 2
		PURGEOLDEXTRACTS ./dirdat/*, USECHECKPOINTS, MINKEEPDAYS 2, MINKEEPFILES 4
		LAGINFOMINUTES 5
		LAGCRITICAL 90 SECONDS
		METRICSADDR 9000`)
	m := f.Manager
	same(t, "notes", len(f.Notes), 3)
	same(t, "start", []bool{m.AutoStart[0].Match(KindReplicat, "R1"), m.AutoStart[0].Match(KindExtract, "r1")}, []bool{true, false})
	given, plain := m.AutoRestart[0], m.AutoRestart[1]
	same(t, "restart", fmt.Sprint(given.Retries, given.Wait, given.Reset), "3 5s 1h0m0s")
	same(t, "its defaults", fmt.Sprint(plain.Name, plain.Retries, plain.Wait), "ext 16 1m0s")
	same(t, "schedule", m.Schedules, []Schedule{{"rep", time.Hour, Pos{"g.prm", 7, 3}}})
	same(t, "purge", m.Purges, []Purge{{Trail: "./dirdat/*", MinKeep: 2 * day, MinKeepFiles: 4, Pos: Pos{"g.prm", 9, 3}}})
	same(t, "the rest", fmt.Sprintln(m.JobQueueProcesses.Value, m.LagInfo.Value, m.LagCritical.Value, m.MetricsAddr.Value),
		"2 5m0s 1m30s 127.0.0.1:9000\n")
}

func TestDDLFilters(t *testing.T) {
	a, tmp := trail.Name{Schema: "s", Table: "a"}, trail.Name{Schema: "s", Table: "tmp"}
	for text, want := range map[string][3]bool{ // create a, alter a, create tmp
		"":                     {},
		"DDL":                  {true, true, true},
		"DDL INCLUDE UNMAPPED": {},
		"DDL INCLUDE ALL, EXCLUDE OBJNAME \"s.t*\"":                  {true, true, false},
		"DDL INCLUDE MAPPED OPTYPE alter OBJTYPE 'TABLE'":            {false, true, false},
		"DDL\nINCLUDE MAPPED OBJNAME s.a\nEXCLUDE OBJTYPE 'INDEX'\n": {true, true, false},
	} {
		d := mustParse(t, text).Replicat.DDL
		same(t, text, [3]bool{d.Follows(DDLCreate, a), d.Follows(DDLAlter, a), d.Follows(DDLCreate, tmp)}, want)
	}
	d := mustParse(t, "DDLERROR 942 IGNORE INCLUDE OBJNAME s.tmp\nDDLERROR DEFAULT DISCARD RETRYOP MAXRETRIES 5").Replicat.DDL
	same(t, "named", d.OnError(errpolicy.TableMissing.Code(), DDLAlter, tmp).Rule.Action, errpolicy.Ignore)
	other := d.OnError(errpolicy.TableMissing.Code(), DDLAlter, a)
	same(t, "default", fmt.Sprint(other.Rule.Action, other.Retries, other.Delay), "DISCARD 5 1m0s")
}
