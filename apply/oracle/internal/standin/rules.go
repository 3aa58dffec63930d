//go:build cgo

package standin

import (
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/godror/godror"
)

// ErrMisuse marks a call that godror or Oracle would reject, or would get wrong without a word.
var ErrMisuse = errors.New("misuse of godror")

func misuse(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrMisuse, fmt.Sprintf(format, args...))
}

var (
	// piece matches what is quoted, so as to pass it over, or a placeholder.
	piece = regexp.MustCompile(`'[^']*'|"[^"]*"|:\d+`)
	// notOracle matches what H2 takes and Oracle 12.2 does not.
	notOracle = regexp.MustCompile(`(?i)^RELEASE\b|\bLIMIT\b|\bIS (NOT )?DISTINCT\b|\bIF (NOT )?EXISTS\b|\bDEFAULT VALUES\b|` +
		`\bVALUES \([^()]*\), |\bFROM ""(\."")? AS\b|\bFETCH FIRST\b.*\bFOR UPDATE\b|;\s*$`)
	selects  = regexp.MustCompile(`(?i)^SELECT\b`)
	hasFrom  = regexp.MustCompile(`(?i)\bFROM\b`)
	isBlock  = regexp.MustCompile(`(?i)^(BEGIN|DECLARE)\b`)
	isNumber = regexp.MustCompile(`^-?\d*(\.\d*)?([eE][-+]?\d{1,3})?$`)
)

// checkSQL returns the number of placeholders.
func checkSQL(sql string) (binds int, err error) {
	bare := piece.ReplaceAllStringFunc(sql, func(p string) string {
		if p[0] != ':' {
			return p[:1] + p[:1]
		}
		if binds++; p[1:] != strconv.Itoa(binds) {
			err = misuse("placeholders are bound in order of appearance, but %s is number %d", p, binds)
		}
		return p
	})
	switch {
	case err != nil:
		return 0, err
	case isBlock.MatchString(bare):
		if !strings.HasSuffix(bare, ";") {
			return 0, &Error{6550, "PLS-00103: Encountered the symbol \"end-of-file\""}
		}
	case notOracle.MatchString(bare), selects.MatchString(bare) && !hasFrom.MatchString(bare):
		return 0, &Error{933, "SQL command not properly ended"}
	}
	return binds, nil
}

// spread turns arguments into a row of fields for each execution.
func spread(args []driver.NamedValue) (rows [][]field, isArray bool, err error) {
	var lengths []int
	for _, arg := range args {
		if b, isBytes := arg.Value.([]byte); isBytes && b != nil {
			continue
		}
		if v := reflect.ValueOf(arg.Value); v.Kind() == reflect.Slice {
			lengths = append(lengths, v.Len())
		}
	}
	if len(lengths) == 0 {
		row := make([]field, len(args))
		for i := 0; err == nil && i < len(args); i++ {
			row[i], err = bind(args[i].Value)
		}
		return [][]field{row}, false, err
	}
	for _, n := range lengths {
		if n == 0 || n != lengths[0] || len(lengths) != len(args) {
			return nil, true, misuse("an array needs slices of one length above 0, and no scalar; %d have %v", len(args), lengths)
		}
	}
	rows = make([][]field, lengths[0])
	for _, arg := range args {
		if err := spreadColumn(rows, arg.Value); err != nil {
			return nil, true, err
		}
	}
	return rows, true, nil
}

func spreadColumn(rows [][]field, column driver.Value) error {
	switch values := column.(type) {
	case []string, []godror.Number, [][]byte, []sql.NullFloat64, []sql.NullInt64:
	case []godror.Lob:
		for _, lob := range values {
			if lob.IsClob != values[0].IsClob {
				return misuse("the first Lob gives its type to all")
			}
		}
	default:
		return misuse("a %T is refused or bound wrongly", column)
	}
	longest := 0
	for r := range rows {
		f, err := bind(reflect.ValueOf(column).Index(r).Interface())
		if err != nil {
			return err
		}
		rows[r], longest = append(rows[r], f), max(longest, len(f.text))
	}
	if _, ok := column.([]string); ok && 4*int64(longest)*int64(len(rows)) >= 1<<31 {
		return &Error{0, "DPI-1015: array size is too large"}
	}
	return nil
}

func orNull(tag byte, text string) field {
	if text == "" {
		return null
	}
	return field{tag, text}
}

func bind(value driver.Value) (field, error) {
	switch v := value.(type) {
	case string:
		return orNull('S', v), nil
	case []byte:
		return orNull('B', string(v)), nil
	case int64:
		return field{'D', strconv.FormatInt(v, 10)}, nil
	case sql.NullInt64:
		if !v.Valid {
			return null, nil
		}
		return bind(v.Int64)
	case sql.NullFloat64:
		if !v.Valid {
			return null, nil
		}
		return field{'F', strings.Replace(strconv.FormatFloat(v.Float64, 'g', -1, 64), "Inf", "Infinity", 1)}, nil
	case godror.Number:
		return bindNumber(string(v))
	case godror.Lob:
		return bindLob(v)
	case sql.Out:
		if text, ok := v.Dest.(*string); ok && v.In {
			return field{'O', *text}, nil
		}
		return field{tag: 'O'}, nil
	}
	return null, misuse("a %T is refused, bound wrongly or can panic", value)
}

func bindNumber(text string) (field, error) {
	digits, _, _ := strings.Cut(strings.ToLower(text), "e")
	digits = strings.Trim(strings.NewReplacer("-", "", ".", "").Replace(digits), "0")
	switch {
	case len(text) > 172:
		return null, misuse("a Number of %d characters leaves an older value in its place", len(text))
	case !isNumber.MatchString(text):
		return null, &Error{0, "DPI-1043: invalid number"}
	case len(digits) > 40:
		return null, &Error{0, "DPI-1044: value cannot be represented as an Oracle number"}
	}
	return orNull('D', text), nil
}

// bindLob uses the reader up, as godror does.
func bindLob(lob godror.Lob) (field, error) {
	if lob.Reader == nil {
		return null, nil
	}
	data, err := io.ReadAll(lob.Reader)
	switch {
	case !lob.IsClob:
		return field{'B', string(data)}, err
	case len(data) >= 512<<10 && utf8.RuneCount(data) != len(data):
		return null, misuse("a CLOB this large is written at offsets in bytes, where Oracle counts characters")
	}
	return field{'C', string(data)}, err
}
