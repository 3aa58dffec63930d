package jsonin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cairn-cdc/cairn/trail"
)

func importAs(name, prefix string, input io.Reader, settings ...string) (Result, error) {
	format := must(FormatNamed(name))
	for i := 0; i < len(settings); i += 2 {
		check(format.Set(settings[i], settings[i+1]))
	}
	w := must(trail.OpenWriter(prefix, trail.WriterOptions{}))
	defer func() { check(w.Close()) }()
	return Import(context.Background(), input, format, w, prefix)
}

// outline shows a trail as, for example, "insert(id=1) ;".
func outline(prefix string) string {
	var words []string
	for _, rec := range readAll(prefix) {
		word := ";"
		if rec.Op != trail.OpCommit {
			word = rec.Op.String()
		}
		for _, row := range []trail.Row{rec.Before, rec.After} {
			var cells []string
			for i, v := range row {
				if v.State != trail.Absent {
					cells = append(cells, rec.Table.Columns[i].Name+"="+v.Text)
				}
			}
			if row != nil {
				word += "(" + strings.Join(cells, ",") + ")"
			}
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}

func dbz(op, images string, lsn int, more string) string {
	return fmt.Sprintf(`{%s,"source":{"connector":"postgresql","name":"shop","ts_ms":1700000000000,"db":"shop","schema":"public",`+
		`"table":"t","txId":%d,"lsn":%d},"op":%q,"ts_ms":1700000000001%s}`+"\n", images, lsn/10, lsn, op, more)
}

func typed(field, message string) string {
	return `{"schema":{"type":"struct","fields":[{"type":"struct","field":"after","fields":[{"field":"v",` + field + `}]}]},` +
		`"payload":` + message + `}`
}

func TestDebeziumTypes(t *testing.T) {
	const decimal, times = `"name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}`, `"name":"io.debezium.time.`
	for _, c := range [][3]string{
		{decimal, `"MDk="`, "123.45"}, {decimal, `"/w=="`, "-0.01"}, {decimal, `1.50`, "1.50"},
		{`"name":"io.debezium.data.VariableScaleDecimal"`, `{"scale":-2,"value":"AQ=="}`, "100"},
		{times + `Date"`, `19439`, "2023-03-23"}, {times + `Date"`, `-719163`, "0001-12-31 BC"},
		{times + `Timestamp"`, `-1`, "1969-12-31 23:59:59.999"}, {times + `MicroTimestamp"`, plusInfinity, "infinity"},
		{times + `NanoTimestamp"`, `1321009871123456789`, "2011-11-11 11:11:11.123456789"},
		{times + `MicroTime"`, `40271000010`, "11:11:11.00001"}, {times + `MicroDuration"`, `90000000000`, "1 days 01:00:00"},
		{times + `ZonedTimestamp"`, `"2011-11-11T03:11:11.5+02:00"`, "2011-11-11 01:11:11.5+00"},
		{`"name":"io.debezium.data.Bits","parameters":{"length":"12"}`, `"xwc="`, "011111000111"},
		{`"type":"bytes"`, `"AP9c"`, `\x00ff5c`}, {`"type":"boolean"`, `true`, "t"},
		{`"type":"array","items":{"type":"string"}`, `["a b",null,"null"]`, `{"a b",NULL,"null"}`},
	} {
		prefix, message := prefixIn(t.TempDir()), typed(c[0], dbz("c", `"after":{"v":`+c[1]+`}`, 10, ""))
		_, err := importAs(debezium, prefix, strings.NewReader(message+message))
		if got := outline(prefix); err != nil || !strings.HasPrefix(got, "insert(v="+c[2]+")") {
			t.Errorf("%s: got %s, %v", c, got, err)
		}
	}
}

const (
	walBegin  = `{"action":"B"}` + "\n"
	walInsert = `{"action":"I","schema":"s","table":"t","columns":[{"name":"b","type":"bytea","value":"00ff"}]}` + "\n"
	walEnd    = `{"action":"C","nextlsn":"0/A"}` + "\n"
	unchanged = `"v":"__debezium_unavailable_value"`
)

func walDate(typ, text string) string {
	return `{"change":[{"kind":"insert","table":"t","columnnames":["d"],"columntypes":["` + typ +
		`"],"columnvalues":["` + text + `"]}]}`
}

func olr(index int, item string) string {
	return fmt.Sprintf(`{"scn":9,"c_scn":10,"c_idx":%d,"xid":"1.2.3","payload":[%s]}`+"\n", index, item)
}

func olrDate(count string) string {
	return olr(2, `{"op":"c","schema":{"owner":"U","table":"T","columns":[{"name":"D","type":"date"}]},"after":{"D":`+count+`}}`)
}

func ogg(op, pos, rest string) string {
	return fmt.Sprintf(`{"table":"S.T","op_type":%q,"op_ts":"2015-11-05 18:45:36.000000","pos":%q,%s}`+"\n", op, pos, rest)
}

var streams = map[string]struct {
	format, input, want, fault string
	settings                   []string
	// unplaced says that the input has no positions.
	unplaced bool
}{
	"tombstones, and a change of key": {format: debezium,
		input: dbz("u", `"after":{"id":1,`+unchanged+`}`, 10, "") + `{"ts_ms":1}` + dbz("d", `"before":{"id":1}`, 20, "") + "null\n\n" +
			dbz("c", `"after":{"id":2,`+unchanged+`}`, 20, "") + dbz("d", `"before":{"id":2}`, 21, ""),
		want: "update(id=1) ; update(id=1)(id=2) delete(id=2) ;"},
	"a placeholder alone": {format: debezium, input: dbz("c", `"after":{`+unchanged+`}`, 20, ""), fault: "line 1: an insert has"},
	"equal rows of a snapshot": {format: debezium, input: strings.Repeat(dbz("r", `"after":{"a":1}`, 10, ""), 3),
		want: "insert(a=1) insert(a=1) insert(a=1) ;"},
	"out of order, then again": {format: debezium,
		input: strings.Repeat(dbz("c", `"after":{"a":1}`, 30, "")+dbz("c", `"after":{"a":2}`, 20, ""), 2),
		want:  "insert(a=1) ; insert(a=2) ;"},
	"a transaction cut short": {format: debezium,
		input: `{"status":"END","id":"1:9","event_count":1}` + dbz("c", `"after":{"a":1}`, 10, `,"transaction":{"id":"1:7"}`) +
			`{"status":"BEGIN","id":"2:9"}` + dbz("c", `"after":{"a":2}`, 20, `,"transaction":{"id":"2:11"}`),
		want: "insert(a=1) ;", fault: "line 2: the input ends before"},
	"a bad line": {format: debezium, input: dbz("c", `"after":{"a":1}`, 10, "") + "{]", want: "insert(a=1) ;",
		fault: "line 2: invalid"},
	"a column's type": {format: debezium, input: dbz("c", `"after":{"a":"MDk="}`, 10, ""), want: "insert(a=123.45) ;",
		settings: []string{"column-type", "T.a=decimal(2)"}},
	"sparse updates": {format: oggJSON,
		input: ogg("U", "00000000000000000001", `"before":{},"after":{"K":1.10,"V":null,"V_isMissing":true}`) +
			ogg("T", "99999999990000000002", `"tokens":{}`),
		want: "update(K=1.10) ; truncate ;"},
	"trail tokens": {format: oggJSON,
		input: ogg("I", "1", `"tokens":{"L":"9","6":"a"},"after":{"K":1}`) + ogg("I", "2", `"after":{"K":2}`) +
			ogg("D", "3", `"tokens":{"L":"9","6":"b"},"before":{"K":1}`),
		want: "insert(K=1) insert(K=2) ; delete(K=1) ;"},
	"an indicator": {format: oggJSON, input: ogg("I", "1", `"ind":3,"after":{"K":1}`) + ogg("I", "2", `"ind":"B","after":{"K":2}`),
		want: "insert(K=1) ;", fault: "line 2: the input ends before", settings: []string{"field", "txind=ind"}},
	"a reconnection": {format: wal2json, input: walBegin + walInsert + strings.Repeat(walBegin+walInsert+walEnd, 2),
		want: `insert(b=\x00ff) ;`},
	"no begin": {format: wal2json, input: walInsert + walEnd, fault: "line 2: this commit has no begin"},
	"a bad change": {format: wal2json, input: "{\"change\":[\n{\"kind\":\"message\"},\n{\"kind\":\"x\"}]}",
		fault: "line 3: expected"},
	"a cut transaction": {format: wal2json, input: strings.TrimSuffix(walDate("date", "2020-01-01"), "]}"), fault: "line 1: "},
	"a DateStyle": {format: wal2json, input: walDate("timestamp", "Sun Apr 26 16:23:59 2020"), unplaced: true,
		want: "insert(d=2020-04-26 16:23:59) ;"},
	"an ambiguous date": {format: wal2json, input: walDate("date", "01/02/2020"), fault: "--date-order"},
	"nanoseconds past 64 bits": {format: openLog,
		input: olr(1, `{"op":"begin"}`) + olrDate("253402300799000000000") + olr(3, `{"op":"commit"}`) + olr(4, `{"op":"chkpt"}`),
		want:  "insert(D=9999-12-31 23:59:59) ;"},
	"an unknown unit": {format: openLog, input: olrDate("1564662896000"), fault: "--time-unit"},
	"a given unit": {format: openLog, input: olrDate("1564662896000"), settings: []string{"time-unit", "ms"},
		want: "insert(D=2019-08-01 12:34:56) ;"},
}

// Each stream is imported twice, and the second time must add nothing.
func TestStreams(t *testing.T) {
	for name, c := range streams {
		prefix := prefixIn(t.TempDir())
		for pass := range 2 {
			_, err := importAs(c.format, prefix, strings.NewReader(c.input), c.settings...)
			if got := outline(prefix); got != c.want || (err == nil) != (c.fault == "") || !strings.Contains(fmt.Sprint(err), c.fault) {
				t.Errorf("%s, pass %d: got %q, %v", name, pass, got, err)
			}
			if c.unplaced {
				break
			}
		}
	}
}

// loads make the nth change of a stream, in transactions of four.
var loads = map[string]func(n int) string{
	debezium: func(n int) string { return dbz("u", loadImage(n), n/4*10+n%4+10, "") },
	debezium + "/schemas": func(n int) string {
		return typed(strings.Repeat(`"type":"int32","optional":true},{"field":"v",`, 40)+`"type":"string"`,
			strings.TrimSpace(dbz("u", loadImage(n), n+10, ""))) + "\n"
	},
	oggJSON: func(n int) string {
		return ogg("U", fmt.Sprintf("%020d", n+1), fmt.Sprintf(`"csn":%d,%s`, n/4, loadImage(n)))
	},
	openLog: func(n int) string {
		change := olr(2*n, `{"op":"u","schema":{"owner":"U","table":"T"},`+loadImage(n)+`}`)
		return inFours(n, olr(0, `{"op":"begin"}`), change, olr(2*n+1, `{"op":"commit"}`))
	},
	wal2json + "/1": func(n int) string {
		change := `{"kind":"update","schema":"public","table":"t","columnnames":["aid","bid","abalance","filler"],` +
			`"columntypes":["integer","integer","integer","text"],"columnvalues":[123456,3,-1234,"some filler text"],` +
			`"oldkeys":{"keynames":["aid"],"keytypes":["integer"],"keyvalues":[123456]}}`
		return inFours(n, fmt.Sprintf(`{"nextlsn":"0/%X","change":[`, n+1), strings.Repeat(",", min(1, n%4))+change, "]}\n")
	},
	wal2json + "/2": func(n int) string {
		const key = `{"name":"aid","type":"integer","value":123456}`
		return inFours(n, walBegin, `{"action":"U","schema":"public","table":"t","columns":[`+key+
			`,{"name":"bid","type":"integer","value":3},{"name":"abalance","type":"integer","value":-1234},`+
			`{"name":"filler","type":"text","value":"some filler text"}],"identity":[`+key+"]}\n",
			fmt.Sprintf(`{"action":"C","nextlsn":"0/%X"}`+"\n", n))
	},
}

func loadImage(n int) string {
	return fmt.Sprintf(`"before":{"aid":%d},"after":{"aid":%[1]d,"bid":3,"abalance":-1234,"filler":"some filler text"}`, n)
}

func inFours(n int, begin, change, end string) string {
	return [...]string{begin + change, change, change, change + end}[n%4]
}

func load(name string, from, to int) *strings.Reader {
	var b strings.Builder
	for n := from; n < to; n++ {
		b.WriteString(loads[name](n))
	}
	return strings.NewReader(b.String())
}

func TestOverlappingStreams(t *testing.T) {
	for name := range loads {
		format, _, _ := strings.Cut(name, "/")
		prefix := prefixIn(t.TempDir())
		first, second := must(importAs(format, prefix, load(name, 0, 40))), must(importAs(format, prefix, load(name, 20, 60)))
		if first.Changes != 40 || second.Changes != 20 || second.Repeats == 0 {
			t.Errorf("%s: got %+v and then %+v", name, first, second)
		}
	}
}

func FuzzFormats(f *testing.F) {
	for _, c := range streams {
		f.Add(c.input)
	}
	f.Add(typed(`"name":"Geometry"`, dbz("c", `"after":{"v":{"wkb":"AQEAAAA=","srid":4326}}`, 1, "")))
	f.Fuzz(func(t *testing.T, text string) {
		for _, format := range FormatNames()[1:] {
			prefix := prefixIn(t.TempDir())
			_, err := importAs(format, prefix, strings.NewReader(text))
			if _, named := errors.AsType[*LineError](err); err != nil && !named {
				t.Fatalf("%s: %v names no line", format, err)
			}
			readAll(prefix) // panics if the trail is unsound
		}
	})
}

func BenchmarkFormats(b *testing.B) {
	const size = 100_000
	cpu := func() time.Duration {
		var usage syscall.Rusage
		check(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	for name := range loads {
		b.Run(name, func(b *testing.B) {
			format, _, _ := strings.Cut(name, "/")
			input := load(name, 0, size)
			start := cpu()
			for b.Loop() {
				must(input.Seek(0, io.SeekStart))
				if got := must(importAs(format, prefixIn(b.TempDir()), input)); got.Changes != size {
					b.Fatalf("imported %+v", got)
				}
			}
			b.ReportMetric(float64(b.N)*size/(cpu()-start).Seconds(), "changes/cpu-s")
		})
	}
}
