package postgres_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/rig"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// spellings returns values for some types, good and bad, parted by bars.
func spellings() map[string]string {
	r := rand.New(rand.NewPCG(1, 2))
	var numbers, times []string
	for range 20 {
		digits := strconv.FormatUint(r.Uint64(), 10)
		point := 1 + r.IntN(len(digits)-1)
		numbers = append(numbers, []string{"", "-"}[r.IntN(2)]+digits[:point]+"."+digits[point:point+r.IntN(len(digits)-point)])
		at := time.UnixMicro(r.Int64N(3e17) - 6e16).In(time.FixedZone("", (r.IntN(5)-2)*19800))
		times = append(times, at.Format("2006-01-02 15:04:05.999999Z07:00"))
	}
	number := "0|-0|-0.00|007|1.|.5|0.00001|10000|99.995|1e3|1E-50|1e400|NaN|inf|0x10|1_0|-|1.2.3| 4|" + strings.Join(numbers, "|")
	integer := "0|-0|007|+5|-32768|32768|2147483647|-2147483649|9223372036854775807|9223372036854775808|1.5|-||x"
	moment := "2027-01-02|0001-01-01|0000-01-01|1999-12-31 23:59:59.9995|2024-02-29T00:00:00Z|2023-02-29|2027-01-02 24:00:00|" +
		"2027-01-02 23:59:60|2027-01-02 01:00:00+01|2027-01-02 03:04:05.1234565|2027-01-02 03:04:05-16|1582-10-10|infinity|" +
		"2027-01-02 BC|2027-13-02|2027-01-0x|2027-01-02 03:04:05.|" + strings.Join(times, "|")
	text := "|a| a |é\t\\N\r\n|ab" + strings.Repeat(" ", 17) + "|abcdef|\xff|a\x00"
	document := `{"b": 1.0,  "a": "\n"}|null||{|"\u0000"`
	return map[string]string{
		"smallint": integer, "integer": integer, "bigint": integer,
		"numeric": number, "numeric(12,2)": number, "real": number, "double precision": number,
		"date": moment, "timestamp": moment, "timestamp(3)": moment, "timestamptz": moment,
		"text": text, "varchar(5)": text, "char(5)": text, "bpchar": text, "json": document, "jsonb": document,
		"boolean": "t|f|true|false|1|no|T|maybe|",
		"bytea":   `\x|\x00fF|\x0|\xzz|abcd|\x00 01|\001`,
		"uuid": "A0EEBC99-9c0b-4ef8-bb6d-6bb9bd380a11|a0eebc999c0b4ef8bb6d6bb9bd380a11|" +
			"urn:uuid:a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11|a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a1x",
	}
}

// setSize is enough rows to be sent as a COPY or as arrays.
const setSize = 10

// numberedRows gives each row of a set an id and a value.
func numberedRows(value string) (rows []trail.Row) {
	for id := range setSize {
		rows = append(rows, rig.Row(strconv.Itoa(id), value))
	}
	return rows
}

// A row that is sent alone goes as text, so the server's own reading of it is the measure.
func TestBinaryFormsMeanWhatTheTextDoes(t *testing.T) {
	t.Parallel()
	s := newSchema(t)
	session := rig.Open(t, s.database(apply.TargetOptions{}).Target("g"))
	outcome := func(statements ...apply.Statement) string {
		session.OK(session.Begin(t.Context()))
		defer func() { session.OK(session.Rollback(t.Context())) }()
		if session.Do(statements...) != nil {
			return "refused"
		}
		return fmt.Sprintf("%q", session.All(statements[0].Table)[0][1].Text)
	}
	for typ, values := range spellings() {
		s.query(s.owner, fmt.Sprintf("CREATE TABLE %q (id int PRIMARY KEY, v %s)", typ, typ))
		table := session.Table(typ)
		for value := range strings.SplitSeq(values, "|") {
			rows := append(numberedRows(value), rig.Row("100", "NULL"))
			var images []trail.Row
			for _, row := range rows[:setSize] {
				images = append(images, row, row)
			}
			want := outcome(rig.Insert(table, rows[0]))
			copied := outcome(rig.Insert(table, rows...))
			updated := outcome(rig.Insert(table, numberedRows("NULL")...), rig.Update(table, rig.ByID, images...))
			if copied != want || updated != want {
				t.Errorf("%s %q: %s alone, %s by COPY, %s by arrays", typ, value, want, copied, updated)
			}
		}
	}
}

func TestBinaryCopyIntoAnAlteredColumnDoesNotCommit(t *testing.T) {
	t.Parallel()
	s := newSchema(t)
	s.query(s.owner, "CREATE TABLE t (id int PRIMARY KEY, v int)")
	session := rig.Open(t, s.database(apply.TargetOptions{}).Target("g"))
	described := session.Table("t")
	s.query(s.owner, "ALTER TABLE t ALTER v TYPE real")
	session.Fails(session.Apply(rig.Insert(described, numberedRows("7")...)), errpolicy.Serialization)
	session.OK(session.Apply(rig.Insert(session.Table("t"), numberedRows("7")...)))
	if got := s.query(s.owner, "SELECT DISTINCT v FROM t"); !slices.Equal(got, []string{"7"}) {
		t.Errorf("the table has %q", got)
	}
}
