package mapping

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cairn-cdc/cairn/internal/param"
)

// sqlToken matches a placeholder, or something inside which there is none: a
// quoted text or name, a comment, a cast, a word, or the opening of a dollar quote.
var sqlToken = regexp.MustCompile(`[eE]'(?:[^'\\]|\\.|'')*'|'[^']*'|"[^"]*"|--[^\n]*|(?s:/\*.*?\*/)|::|` +
	`\$(?:[\pL_]\w*)?\$|[\pL\d_][\pL\d_$#]*|:[\pL\d_][\pL\d_$#]*|\$\d+|\?`)

// placeholder is the place of a :name, a $1 or a ? in a query.
type placeholder struct {
	at   int
	text string
}

func findPlaceholders(sql string) []placeholder {
	var found []placeholder
	for next := 0; ; {
		span := sqlToken.FindStringIndex(sql[next:])
		if span == nil {
			return found
		}
		at, text := next+span[0], sql[next+span[0]:next+span[1]]
		next += span[1]
		switch {
		case text[0] == '$' && strings.HasSuffix(text, "$"):
			body, _, _ := strings.Cut(sql[next:], text)
			next = min(next+len(body)+len(text), len(sql))
		case text != "::" && strings.ContainsAny(text[:1], ":$?"):
			found = append(found, placeholder{at, text})
		}
	}
}

// cutQuery cuts the SQL at its placeholders, so that values are bound and never become part of it.
func (c *call) cutQuery() error {
	places := findPlaceholders(c.Query)
	// A question mark is also an operator, and a colon bounds an array's slice.
	places = slices.DeleteFunc(places, func(p placeholder) bool {
		return p.text[0] == ':' && c.param(p.text[1:]) < 0 && strings.Count(c.Query[:p.at], "[") > strings.Count(c.Query[:p.at], "]")
	})
	if len(c.Params) == 0 || slices.ContainsFunc(places, func(p placeholder) bool { return p.text != "?" }) {
		places = slices.DeleteFunc(places, func(p placeholder) bool { return p.text == "?" })
	}
	start := 0
	for n, p := range places {
		name := p.text[1:]
		if p.text == "?" {
			name = strconv.Itoa(n + 1)
		}
		i := c.param(name)
		if i < 0 {
			return fmt.Errorf("PARAMS has no value for placeholder %d of the query, %s", n+1, p.text)
		}
		c.query.Parts, c.order = append(c.query.Parts, c.Query[start:p.at]), append(c.order, i)
		start = p.at + len(p.text)
	}
	c.query.Parts = append(c.query.Parts, c.Query[start:])
	for i, p := range c.Params {
		if !slices.Contains(c.order, i) {
			return fmt.Errorf("the query has no placeholder for parameter %s; write :%[1]s or ? in it", p.Name)
		}
	}
	return nil
}

// param returns the index of the parameter with a name, or -1. A number n means the one named pn, or else the nth.
func (c *call) param(name string) int {
	find := func(name string) int {
		return slices.IndexFunc(c.Params, func(p param.Assignment) bool { return strings.EqualFold(p.Name.Name, name) })
	}
	n, err := strconv.Atoi(name)
	if err != nil {
		return find(name)
	}
	if i := find("p" + name); i >= 0 || n < 1 || n > len(c.Params) {
		return i
	}
	return n - 1
}
