package postgres

import (
	"math"
	"regexp"
	"strconv"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/trail"
)

// comparison matches a column against a whole number, as the server prints it in a CHECK.
var comparison = regexp.MustCompile(`^\((\w+) (<=?|>=?) ` +
	`(?:(\d{1,18})|\((\d{1,18})\)::numeric|'(-?\d{1,18})'::(?:integer|bigint))\)$`)

// passingRange returns numbers that pass a CHECK which only sets bounds on one column, and nil for any other.
func passingRange(c *apply.Column, test string) *apply.Range {
	if c.Kind != trail.KindInt && c.Kind != trail.KindDecimal {
		return nil
	}
	terms := strings.Split(test, " AND ")
	if len(terms) > 1 {
		terms = strings.Split(test[1:len(test)-1], " AND ")
	}
	r := &apply.Range{Least: math.MinInt64, Most: math.MaxInt64}
	for _, term := range terms {
		m := comparison.FindStringSubmatch(term)
		if m == nil || m[1] != c.Name {
			return nil
		}
		bound, _ := strconv.ParseInt(m[3]+m[4]+m[5], 10, 64) // just one matched, and it fits
		switch m[2] {
		case ">":
			r.Least = max(r.Least, bound+1)
		case ">=":
			r.Least = max(r.Least, bound)
		case "<":
			r.Most = min(r.Most, bound-1)
		default:
			r.Most = min(r.Most, bound)
		}
	}
	return r
}
