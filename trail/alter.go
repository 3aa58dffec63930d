package trail

import (
	"cmp"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Alteration is one way in which a definition differs from the one before it.
// An OpDefine record carries its alterations as tokens, so that a reader that
// starts at the record knows them too.
type Alteration struct {
	Verb AlterVerb
	// Column is empty for Rekeyed.
	Column string
	// Was is the former type of a column that is Widened or Retyped, and the former key for Rekeyed.
	Was string
}

// AlterVerb says what an alteration did. Its text is stored in trails.
type AlterVerb string

// The alterations. A renamed column is Dropped and Added.
const (
	Added   AlterVerb = "ADDED"
	Dropped AlterVerb = "DROPPED"
	Widened AlterVerb = "WIDENED" // the new type holds every value of the old
	Retyped AlterVerb = "RETYPED"
	Rekeyed AlterVerb = "REKEYED"
)

// AlterationTokens returns the tokens for the OpDefine record that takes a table from one definition to the next.
func AlterationTokens(old, next *Table) (tokens []Token) {
	note := func(verb AlterVerb, column, was string) {
		tokens = append(tokens, Token{Name: string(verb) + ":" + column, Value: was})
	}
	for _, was := range old.Columns {
		switch i := next.Column(was.Name); {
		case i < 0:
			note(Dropped, was.Name, "")
		case next.Columns[i].Type == was.Type:
		case next.Columns[i].Holds(was):
			note(Widened, was.Name, was.Type)
		default:
			note(Retyped, was.Name, was.Type)
		}
	}
	for _, c := range next.Columns {
		if old.Column(c.Name) < 0 {
			note(Added, c.Name, "")
		}
	}
	if was, is := old.KeyNames(), next.KeyNames(); was != nil && is != nil && !slices.Equal(was, is) {
		note(Rekeyed, "", strings.Join(was, ", "))
	}
	return tokens
}

// Alterations returns what an OpDefine record says has changed. That is nothing if its writer did not know.
func (r *Record) Alterations() (alterations []Alteration) {
	for _, t := range r.Tokens {
		if verb, column, ok := strings.Cut(t.Name, ":"); ok && r.Op == OpDefine {
			alterations = append(alterations, Alteration{Verb: AlterVerb(verb), Column: column, Was: t.Value})
		}
	}
	return alterations
}

// Column returns the index of the column with exactly this name, or -1.
func (t *Table) Column(name string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
}

// KeyNames returns the names of the key's columns, in the table's order.
func (t *Table) KeyNames() (names []string) {
	for _, c := range t.Columns {
		if c.Key {
			names = append(names, c.Name)
		}
	}
	return names
}

// Holds reports whether c's type has room for every value of another column's, with its meaning unchanged.
func (c Column) Holds(other Column) bool {
	limit := func(size int) int { return cmp.Or(size, math.MaxInt) }
	switch {
	case c.Kind == KindDecimal && other.Kind == KindInt:
		return c.Size == 0 || other.Size > 0 && c.Size-c.Scale >= other.integerDigits()
	case c.Kind == KindInt && other.Kind == KindDecimal:
		return other.Size > 0 && other.Scale == 0 && other.Size < c.integerDigits()
	case c.Kind != other.Kind && (c.Kind != KindText || other.Kind != KindChar):
		return false
	}
	switch c.Kind {
	case KindDecimal:
		return c.Size == 0 || other.Size > 0 && c.Scale >= other.Scale && c.Size-c.Scale >= other.Size-other.Scale
	case KindTime, KindTimestamp, KindTimestampTZ:
		return c.secondDigits() >= other.secondDigits()
	case KindJSON, KindOther, KindUnknown:
		return c.Type == other.Type
	}
	return limit(c.Size) >= limit(other.Size)
}

// integerDigits returns the digits of the largest value of an integer column.
func (c Column) integerDigits() int {
	return int(math.Ceil(float64(8*cmp.Or(c.Size, 8)-1) * math.Log10(2)))
}

// secondDigits reads the precision from a type such as timestamp(3).
func (c Column) secondDigits() int {
	_, rest, _ := strings.Cut(c.Type, "(")
	digits, _, _ := strings.Cut(rest, ")")
	if n, err := strconv.Atoi(digits); err == nil {
		return n
	}
	return 6
}
