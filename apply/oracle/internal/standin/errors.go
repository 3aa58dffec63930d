//go:build cgo

package standin

import (
	"fmt"
	"regexp"
	"strings"
)

// Error has the methods of godror's OraErr, which cannot be made outside that package.
type Error struct {
	Number int
	Words  string
}

// Code returns the ORA number.
func (e *Error) Code() int { return e.Number }

func (e *Error) Error() string { return fmt.Sprintf("ORA-%05d: %s", e.Number, e.Words) }

const (
	sessionKilled = 28
	endOfFile     = 3113
)

// numbers maps H2's states to Oracle's numbers.
var numbers = map[string]int{
	"23505": 1, "23502": 1400, "22001": 12899, "22003": 1438, "22018": 1722, "22007": 1858, "22012": 1476,
	"23513": 2290, "23514": 2290, "23506": 2291, "23503": 2292, "90154": 32795,
	"42S01": 955, "42S02": 942, "42S03": 942, "42S04": 942, "90079": 942, "42S22": 904, "42000": 900, "42001": 900,
	"40001": 60, "HYT00": 54, "90131": 60, "90063": 1086,
	"90121": sessionKilled, "90007": sessionKilled, "90098": sessionKilled, "90067": sessionKilled, "57014": sessionKilled,
}

// statementQuoted is where H2 starts to quote the statement, which Oracle does not.
var statementQuoted = regexp.MustCompile(`(?s); SQL statement:.*`)

func translateError(state, words, sql string) error {
	n, ok := numbers[state]
	switch {
	case !ok:
		n, words = 600, state+": "+words
	case n == 1400 && strings.HasPrefix(sql, "UPDATE"):
		n = 1407
	}
	return &Error{n, statementQuoted.ReplaceAllString(words, "")}
}
