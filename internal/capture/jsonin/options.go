package jsonin

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/cairn-cdc/cairn/trail"
)

// Options are what a stream does not say about itself. The zero value has the defaults.
type Options struct {
	columns     []columnRule
	binary      *encoding
	timeUnit    time.Duration
	unavailable string
	dateOrder   string
	older       string
	// fields has the stream's own names for the fields of ogg-json.
	fields map[string]string
}

// columnRule gives an encoding to the columns whose schema.table.column, in lower case, fits a pattern.
type columnRule struct {
	pattern  string
	encoding *encoding
}

// Setting is a flag of import, and an option of a Kafka Extract.
type Setting struct {
	Name, Usage string
	Formats     []string
	set         func(o *Options, value string) error
}

// Settings lists them all.
var Settings = []Setting{
	{"column-type", "how a column is encoded, as `[TABLE.]COLUMN=TYPE`; may repeat", []string{debezium, oggJSON, wal2json, openLog},
		(*Options).setColumn},
	{"binary", "the `ENCODING` of bytes that have a schema: base64 or hex", []string{debezium}, func(o *Options,
		value string) error {
		return choose(&o.binary, value, map[string]*encoding{"base64": asBase64, "hex": asHex})
	}},
	{"unavailable-value", "the `TEXT` that stands for an unchanged large value", []string{debezium}, func(o *Options,
		value string) error {
		o.unavailable = value
		return nil
	}},
	{"time-unit", "the `UNIT` of dates and timestamps: s, ms, us or ns", []string{openLog}, func(o *Options, value string) error {
		return choose(&o.timeUnit, value, units)
	}},
	{"date-order", "the `ORDER` of dates that do not start with the year: mdy or dmy", []string{wal2json},
		func(o *Options, value string) error {
			return choose(&o.dateOrder, value, map[string]string{"mdy": "mdy", "dmy": "dmy"})
		}},
	{"field", "another name for a metadata field, as `FIELD=NAME`; may repeat", []string{oggJSON}, (*Options).setField},
	{"older", "the `ACTION` for input from before a purged trail's first file: skip or append", []string{debezium, oggJSON, openLog},
		func(o *Options, value string) error {
			return choose(&o.older, value, map[string]string{"skip": "skip", "append": "append"})
		}},
}

// Set gives a format one of its Settings.
func (f *Format) Set(name, value string) error {
	var names []string
	for _, s := range Settings {
		if !slices.Contains(s.Formats, f.Name) {
			continue
		}
		if names = append(names, s.Name); strings.EqualFold(s.Name, strings.ReplaceAll(name, "_", "-")) {
			if err := s.set(&f.options, value); err != nil {
				return fmt.Errorf("%s %.100q: %w", s.Name, value, err)
			}
			return nil
		}
	}
	return fmt.Errorf("format %s has no setting %.60q; it has %s", f.Name, name, cmp.Or(strings.Join(names, ", "), "none"))
}

func choose[T any](setting *T, value string, choices map[string]T) error {
	chosen, ok := choices[strings.ToLower(strings.TrimSpace(value))]
	if !ok {
		return errors.New("expected one of " + strings.Join(slices.Sorted(maps.Keys(choices)), ", "))
	}
	*setting = chosen
	return nil
}

func (o *Options) setColumn(value string) error {
	pattern, name, ok := strings.Cut(strings.ToLower(value), "=")
	pattern = strings.TrimSpace(pattern)
	if _, err := path.Match(pattern, ""); err != nil || !ok || pattern == "" {
		return errors.New("expected a column and its type, as in orders.placed=timestamp-us")
	}
	e, err := encodingNamed(strings.TrimSpace(name))
	o.columns = append(o.columns, columnRule{"*." + pattern, e})
	return err
}

func (o *Options) setField(value string) error {
	field, name, _ := strings.Cut(value, "=")
	if field, name = strings.ToLower(strings.TrimSpace(field)),
		strings.TrimSpace(name); name == "" || !slices.Contains(oggFields[:], field) {
		return errors.New("expected FIELD=NAME, where FIELD is one of " + strings.Join(oggFields[:], ", "))
	}
	if o.fields == nil {
		o.fields = map[string]string{}
	}
	o.fields[field] = name
	return nil
}

// encodingOf returns what the last rule that fits a column says, or nil. So does a nil Options.
func (o *Options) encodingOf(table trail.Name, column string) *encoding {
	if o == nil {
		return nil
	}
	name := strings.ToLower("." + table.String() + "." + column)
	for _, rule := range slices.Backward(o.columns) {
		if fits, _ := path.Match(rule.pattern, name); fits { // the pattern has been checked
			return rule.encoding
		}
	}
	return nil
}

// newShape starts the definition of a table in another tool's stream.
func (o *Options) newShape(name trail.Name, traits trail.Traits) (*Shape, error) {
	if name.Table == "" {
		return nil, errors.New("the change names no table")
	}
	return &Shape{table: &trail.Table{Name: cloneName(name), Traits: traits}, index: map[string]int{}, options: o}, nil
}

func cloneName(n trail.Name) trail.Name {
	return trail.Name{Catalog: strings.Clone(n.Catalog), Schema: strings.Clone(n.Schema), Table: strings.Clone(n.Table)}
}
