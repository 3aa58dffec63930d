package mapping_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/mapping"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

var types = map[string]apply.Column{
	"int": {Kind: trail.KindInt, Size: 4}, "bigint": {Kind: trail.KindInt, Size: 8},
	"numeric": {Kind: trail.KindDecimal}, "money": {Kind: trail.KindDecimal, Size: 10, Scale: 2},
	"float": {Kind: trail.KindFloat, Size: 8}, "real": {Kind: trail.KindFloat, Size: 4},
	"approx": {Kind: trail.KindDecimal, Approximate: true}, "any": {Kind: trail.KindOther, Untyped: true},
	"text": {Kind: trail.KindText, RejectsNUL: true}, "text5": {Kind: trail.KindText, Size: 5},
	"datetime": {Kind: trail.KindText},
	"char":     {Kind: trail.KindChar, Size: 5},
	"array":    {Kind: trail.KindOther, Element: trail.KindOther}, "documents": {Kind: trail.KindOther, Element: trail.KindJSON},
	"bool": {Kind: trail.KindBool}, "bytes": {Kind: trail.KindBytes}, "uuid": {Kind: trail.KindUUID}, "date": {Kind: trail.KindDate},
	"timestamp": {Kind: trail.KindTimestamp, Scale: 6}, "timestamptz": {Kind: trail.KindTimestampTZ, Scale: 6},
}

// targetTable reads "schema.table: column type flag..., ...". A column without a type has an unknown one.
func targetTable(spec string) *apply.Table {
	name, columns, _ := strings.Cut(spec, ":")
	schema, table, _ := strings.Cut(name, ".")
	t := &apply.Table{Name: trail.Name{Schema: schema, Table: table}}
	primary := apply.Unique{Primary: true, Plain: true}
	for i, column := range strings.FieldsFunc(columns, func(r rune) bool { return r == ',' }) {
		words := append(strings.Fields(column), "")
		has := func(flag string) bool { return slices.Contains(words[1:], flag) }
		c := types[words[1]]
		c.Name, c.Type, c.NotNull = words[0], words[1], has("key") || has("unique") || has("required")
		switch {
		case has("key"):
			primary.Columns, primary.Deferrable = append(primary.Columns, i), has("deferrable")
		case has("unique"):
			t.Uniques = append(t.Uniques, apply.Unique{Columns: []int{i}, Plain: true})
		case has("generated"):
			c.Default = apply.Generated
		}
		if has("serial") {
			c.Default = apply.SequenceDefault
		}
		t.Columns = append(t.Columns, c)
	}
	if primary.Columns != nil {
		t.Uniques = slices.Insert(t.Uniques, 0, primary)
	}
	for _, u := range t.Uniques {
		t.Indexed = append(t.Indexed, u.Columns[0])
	}
	return t
}

// sourceTable reads the same form. After "full " the source logs whole rows.
func sourceTable(spec string) *trail.Table {
	spec, full := strings.CutPrefix(spec, "full ")
	described := targetTable(spec)
	t := &trail.Table{Name: described.Name, FullBefore: full}
	for _, c := range described.Columns {
		t.Columns = append(t.Columns,
			trail.Column{Name: c.Name, Kind: c.Kind, Type: c.Type, Size: c.Size, Scale: c.Scale, NotNull: c.NotNull})
	}
	if u := described.Uniques; len(u) > 0 && u[0].Primary {
		for _, c := range u[0].Columns {
			t.Columns[c].Key = true
		}
	}
	return t
}

type dictionary []*apply.Table

func targets(specs ...string) dictionary {
	var d dictionary
	for _, spec := range specs {
		d = append(d, targetTable(spec))
	}
	return d
}

func (d dictionary) Describe(_ context.Context, name trail.Name) (*apply.Table, error) {
	for _, t := range d {
		if strings.EqualFold(t.Name.String(), name.String()) {
			return t, nil
		}
	}
	return nil, apply.Errorf(errpolicy.TableMissing, "no %s", name)
}

func (d dictionary) DescribeProcedure(ctx context.Context, name trail.Name) (*apply.Table, error) {
	return d.Describe(ctx, name)
}

func (d dictionary) Tables(context.Context) ([]trail.Name, error) {
	var names []trail.Name
	for _, t := range d {
		names = append(names, t.Name)
	}
	return names, nil
}

func settings(t testing.TB, text string) *param.Replicat {
	t.Helper()
	f, err := param.Parse(home.At(t.TempDir()), "r.prm", text)
	if err != nil {
		t.Fatal(err)
	}
	return f.Replicat
}

func bindWith(t testing.TB, options mapping.Options, text string, source *trail.Table, d dictionary) []*apply.Route {
	t.Helper()
	m, err := mapping.New(settings(t, text), options)
	if err != nil {
		t.Fatal(err)
	}
	routes, err := m.Bind(t.Context(), source, d)
	if err != nil {
		t.Fatal(err)
	}
	return routes
}

func bind(t testing.TB, text, source string, targetSpecs ...string) []*apply.Route {
	t.Helper()
	return bindWith(t, mapping.Options{Group: "rep1"}, text, sourceTable(source), targets(targetSpecs...))
}

var ops = map[string]trail.Op{
	"insert": trail.OpInsert, "update": trail.OpUpdate, "delete": trail.OpDelete, "truncate": trail.OpTruncate, "call": trail.OpCall,
}

// record reads "insert 1|a", "update 1|- > 1|NULL" or "delete 1". A dash is an absent column.
func record(table *trail.Table, spec string) *trail.Record {
	op, images, _ := strings.Cut(spec, " ")
	rec := &trail.Record{
		Op: ops[op], Table: table, First: true, Pos: trail.Position{Seqno: 3, RBA: 400},
		Txn: &trail.Txn{CSN: "1001", XID: "7", Time: time.Date(2027, 1, 2, 10, 0, 0, 250_000_000, time.UTC)},
	}
	switch before, after, both := strings.Cut(images, " > "); {
	case both:
		rec.Before, rec.After = row(before), row(after)
	case rec.Op == trail.OpDelete:
		rec.Before = row(images)
	case images != "":
		rec.After = row(images)
	}
	return rec
}

func row(spec string) trail.Row {
	var r trail.Row
	for text := range strings.SplitSeq(spec, "|") {
		switch text {
		case "-":
			r = append(r, trail.Value{})
		case "NULL":
			r = append(r, trail.NullValue())
		default:
			r = append(r, trail.Text(text))
		}
	}
	return r
}

func showRow(r trail.Row, width int) string {
	texts := make([]string, width)
	for i := range texts {
		texts[i] = [...]string{trail.Absent: "-", trail.Null: "NULL", trail.Present: r.At(i).Text}[r.At(i).State]
	}
	return strings.Join(texts, "|")
}

// outcome shows a record's changes in the form that record reads, or its error's number.
func outcome(t testing.TB, route *apply.Route, rec *trail.Record, env apply.Env) string {
	t.Helper()
	changes, err := route.Transform.Map(t.Context(), nil, rec, env)
	if e, ok := errors.AsType[*apply.Error](err); ok {
		return fmt.Sprint("error ", e.Code.Number)
	} else if err != nil {
		return "abend"
	}
	var shown []string
	for _, c := range changes {
		var images []string
		for _, image := range []trail.Row{c.Before, c.After} {
			if image != nil {
				images = append(images, showRow(image, len(route.Target.Columns)))
			}
		}
		text := c.Op.String()
		if images != nil {
			text += " " + strings.Join(images, " > ")
		}
		shown = append(shown, text)
	}
	return strings.Join(shown, "; ")
}

// expect maps records, given in pairs with their outcomes.
func expect(t *testing.T, route *apply.Route, pairs ...string) {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if got := outcome(t, route, record(route.Source, pair[0]), apply.Env{}); got != pair[1] {
			t.Errorf("%q gave %q, want %q", pair[0], got, pair[1])
		}
	}
}
