package jsonin

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/cairn-cdc/cairn/internal/timetext"
	"github.com/cairn-cdc/cairn/trail"
)

// ParseName reads [[catalog.]schema.]table. Case is kept. A part that has a
// dot, a double quote or space at an end is written in double quotes, as in SQL.
func ParseName(text string) (trail.Name, error) {
	var parts []string
	for rest, more := text, true; more && len(parts) <= 3; {
		var part string
		part, rest, more = cutNamePart(strings.TrimSpace(rest))
		parts = append(parts, strings.Clone(part))
	}
	if len(parts) > 3 || slices.Contains(parts, "") {
		return trail.Name{}, fmt.Errorf(`%.200q is not a name such as public.orders or public."a.b"`, text)
	}
	parts = append(make([]string, 3-len(parts)), parts...)
	return trail.Name{Catalog: parts[0], Schema: parts[1], Table: parts[2]}, nil
}

// cutNamePart returns an empty part if the quotes are wrong.
func cutNamePart(text string) (part, rest string, more bool) {
	if !strings.HasPrefix(text, `"`) {
		part, rest, more = strings.Cut(text, ".")
		return strings.TrimSpace(part), rest, more
	}
	for at := 1; at < len(text); at++ {
		switch {
		case strings.HasPrefix(text[at:], `""`):
			at++
		case text[at] == '"':
			between, rest, more := strings.Cut(text[at+1:], ".")
			if strings.TrimSpace(between) != "" {
				return "", "", false
			}
			return strings.ReplaceAll(text[1:at], `""`, `"`), rest, more
		}
	}
	return "", "", false
}

// spellName is the reverse of ParseName, without the catalog.
func spellName(n trail.Name) string {
	for _, part := range []*string{&n.Schema, &n.Table} {
		if strings.ContainsAny(*part, `."`) || strings.TrimSpace(*part) != *part {
			*part = `"` + strings.ReplaceAll(*part, `"`, `""`) + `"`
		}
	}
	return n.String()
}

// ParseTime reads a time whose year comes first. Without a zone it is local.
func ParseTime(text string) (time.Time, error) {
	if t, ok := timetext.Parse(text, time.Local); ok {
		return t, nil
	}
	return time.Time{}, fmt.Errorf("time %.60q is not written year first, as in 2027-01-02T10:00:00Z", text)
}
