package errpolicy

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// noData is the number that ODBC and embedded SQL give to a missing row.
const noData = 100

var (
	numberSpec   = regexp.MustCompile(`^(?:ORA-?|[-+])?0*([1-9][0-9]{0,8})$`)
	sqlStateSpec = regexp.MustCompile(`^SQLSTATE\s*(?:'([0-9A-Z]{5})'|"([0-9A-Z]{5})"|([0-9A-Z]{5}))$`)
	bareSQLState = regexp.MustCompile(`^(?:[0-9][0-9A-Z]|F0|HV|P0|XX)[0-9A-Z]{3}$`)
)

// ParseSpec reads the way that a rule names an error, in any letter case: a
// number (1403, -1, 0001, ORA-01403, or 100 for 1403), a name of Known, or
// SQLSTATE '23505'. A SQLSTATE with a letter in it needs no keyword. The rule
// that it returns has only its Scope, and its Number or SQLState.
func ParseSpec(text string) (Rule, error) {
	spec := strings.ToUpper(strings.TrimSpace(text))
	if m := numberSpec.FindStringSubmatch(spec); m != nil {
		n, err := strconv.Atoi(m[1])
		if n == noData && !strings.HasPrefix(spec, "ORA") {
			n = int(RowMissing)
		}
		return Rule{Scope: ByNumber, Number: Number(n)}, err
	}
	if m := sqlStateSpec.FindStringSubmatch(spec); m != nil {
		return Rule{Scope: BySQLState, SQLState: m[1] + m[2] + m[3]}, nil
	}
	for _, e := range Known {
		if e.Name == spec {
			return Rule{Scope: ByNumber, Number: e.Number}, nil
		}
	}
	if bareSQLState.MatchString(spec) && strings.Trim(spec, "0") != "" {
		return Rule{Scope: BySQLState, SQLState: spec}, nil
	}
	return Rule{}, fmt.Errorf("%.40q names no error: give a number such as 1403, a name such as ROW_MISSING, or SQLSTATE '23505'",
		text)
}

// ParseCode returns the error that a specifier names. Where Known gives one
// SQLSTATE to several errors, it is the first of them.
func ParseCode(text string) (Code, error) {
	rule, err := ParseSpec(text)
	if err != nil {
		return Code{}, err
	}
	if rule.Scope == ByNumber {
		return rule.Number.Code(), nil
	}
	for _, e := range Known {
		if e.SQLState == rule.SQLState {
			return e.Number.Code(), nil
		}
	}
	return Code{Number: Internal, SQLState: rule.SQLState}, nil
}
