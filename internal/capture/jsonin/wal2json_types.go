package jsonin

import (
	"fmt"
	"strings"
	"time"

	"github.com/cairn-cdc/cairn/internal/timetext"
	"github.com/cairn-cdc/cairn/trail"
)

// column reads a PostgreSQL type's name, in its long or short spelling.
func (d *walDecoder) column(c cell) (trail.Column, *encoding) {
	column := trail.Column{Name: c.name.Text(), Type: strings.Clone(c.typ.Text())}
	base, rest, _ := strings.Cut(column.Type, "(")
	modifier, rest, _ := strings.Cut(rest, ")")
	size, scale, _ := strings.Cut(modifier, ",")
	sized := func(bytes int, e *encoding) (trail.Column, *encoding) {
		column.Size = bytes
		return column, e
	}
	switch base + rest {
	case "":
		return column, nil
	case "smallint", "int2":
		return sized(2, asInt)
	case "integer", "int4":
		return sized(4, asInt)
	case "bigint", "int8":
		return sized(8, asInt)
	case "real", "float4":
		return sized(4, asFloat)
	case "double precision", "float8":
		return sized(8, asFloat)
	case "numeric":
		if p, s := int(whole(size, 10)), int(whole(scale, 10)); p >= s && !strings.HasPrefix(scale, "-") {
			column.Size, column.Scale = p, s
		}
		return column, asDecimal
	case "boolean", "bool":
		return column, asBool
	case "text", "character varying", "varchar":
		return sized(int(whole(size, 10)), asWritten(trail.KindText, ""))
	case "character", "bpchar":
		return sized(int(whole(size, 10)), asWritten(trail.KindChar, ""))
	case "bytea":
		return column, asHex
	case "uuid":
		return column, asWritten(trail.KindUUID, "")
	case "json", "jsonb":
		return column, asWritten(trail.KindJSON, "")
	case "time", "time without time zone":
		return column, asWritten(trail.KindTime, "")
	case "date":
		return column, d.styled(trail.KindDate)
	case "timestamp", "timestamp without time zone":
		return column, d.styled(trail.KindTimestamp)
	case "timestamptz", "timestamp with time zone":
		return column, d.styled(trail.KindTimestampTZ)
	}
	return column, asWritten(trail.KindOther, "")
}

// styled is a date or timestamp in the DateStyle of the session that read the slot.
func (d *walDecoder) styled(kind trail.Kind) *encoding {
	return &encoding{kind: kind, spell: func(v JSON) (string, error) {
		text := v.Text()
		switch yearFirst := len(text) > 4 && isCount(text[:4]); {
		case yearFirst && (kind != trail.KindTimestampTZ || strings.HasSuffix(text, "+00")), strings.HasSuffix(text, "infinity"):
			return text, nil
		case yearFirst:
			return spellWritten(text, kind), nil
		}
		if t, ok := timetext.Parse(toISO(text, d.options.dateOrder), time.UTC); ok {
			return spellTime(t, kind), nil
		}
		return "", fmt.Errorf("%s is no time, or an ambiguous one: set PGOPTIONS='-c datestyle=ISO' for the program "+
			"that reads the slot, or, if it only lacks the order of day and month, give --date-order mdy or dmy", v.brief())
	}}
}

// toISO puts the year first in a time of the styles Postgres, SQL and German, if it can.
func toISO(text, order string) string {
	words := strings.Fields(text)
	if len(words) >= 5 {
		for _, layout := range []string{"Jan 02 2006", "02 Jan 2006"} {
			if t, err := time.Parse(layout, words[1]+" "+words[2]+" "+words[4]); err == nil {
				return t.Format(time.DateOnly) + " " + words[3] + strings.Join(words[5:], " ")
			}
		}
	}
	switch {
	case len(text) < len(time.DateOnly):
	case text[2] == '.' || order == "dmy":
		return text[6:10] + "-" + text[3:5] + "-" + text[:2] + text[10:]
	case order == "mdy":
		return text[6:10] + "-" + text[:2] + "-" + text[3:5] + text[10:]
	}
	return text
}

// commitTime returns the zero time, which stands for now, if it cannot read one. No row depends on it.
func (d *walDecoder) commitTime(v JSON) time.Time {
	t, ok := timetext.Parse(v.Text(), time.Local)
	if !ok && v != "" {
		t, _ = timetext.Parse(toISO(v.Text(), d.options.dateOrder), time.Local)
	}
	return t
}
