package expr

import (
	"strings"
	"unicode/utf8"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/mapping/value"
	"github.com/cairn-cdc/cairn/internal/param"
)

// maxText bounds what @STRSUB can make of a value. No database's column holds more.
const maxText = 1 << 30

func textFunctions() []Function {
	return []Function{
		{"STRCAT", "text, ...", "The texts, joined.", "@STRCAT('a', '-', 7)", "a-7", atLeast(1), buildJoin},
		{"STRNCAT", "text, length, ...", "The texts, each cut to its length, joined.",
			"@STRNCAT('abcd', 2, 'xyz', 1)", "abx", thenPairs(2), strict(joinCut)},
		{"STREQ", "a, b", "1 if the texts are equal, otherwise 0.", "@STREQ('a', 'A')", "0", exactly(2), strict(equalText)},
		{"STRCMP", "a, b", "-1, 0 or 1 as `a` sorts before, with or after `b`, by code point.",
			"@STRCMP('a', 'b')", "-1", exactly(2), strict(compareText)},
		{"STRNCMP", "a, b, length", "The same, for the first characters of each.",
			"@STRNCMP('abc', 'abd', 2)", "0", exactly(3), strict(compareText)},
		{"STREXT", "text, from, to", "The characters at positions `from` to `to`, both included. The first is 1.",
			"@STREXT('abcdef', 2, 4)", "bcd", exactly(3), strict(extract)},
		{"STRFIND", "text, wanted [, from]", "The position of the first match at or after `from`, or 0.",
			"@STRFIND('abcabc', 'b', 3)", "5", between(2, 3), strict(locate)},
		{"STRLEN", "text", "The number of characters.", "@STRLEN('née')", "3", exactly(1), strict(length)},
		{"STRSUB", "text, old, new, ...", "The text with every `old` replaced by its `new`, one pair after another.",
			"@STRSUB('a-b-c', '-', '+')", "a+b+c", thenPairs(3), strict(substitute)},
		{"STRTRIM", "text", "The text without spaces at either end.", "@STRTRIM(' a ')", "a", exactly(1), trimmer(strings.Trim)},
		{"STRLTRIM", "text", "The text without spaces at its start.",
			"@STRLTRIM('  a')", "a", exactly(1), trimmer(strings.TrimLeft)},
		{"STRRTRIM", "text", "The text without spaces at its end.",
			"@STRRTRIM('a  ')", "a", exactly(1), trimmer(strings.TrimRight)},
		{"STRUP", "text", "The text in upper case.", "@STRUP('née')", "NÉE", exactly(1), strict(upper)},
	}
}

// count reads a length or a position. If it is none, the second result says why.
func count(v value.Value) (int, value.Value) {
	n, ok := v.Whole()
	if !ok {
		return 0, value.Invalidf(errpolicy.InvalidNumber, "%.40q is not a whole number", v.String(nil))
	}
	return int(max(min(n, maxText), 0)), value.Value{}
}

// offset returns where the first n characters of a text end.
func offset(text string, n int) int {
	for i := range text {
		if n <= 0 {
			return i
		}
		n--
	}
	return len(text)
}

func buildJoin(c *compiler, e *param.Call) Func {
	args := c.all(e.Args)
	return func(f *Frame) value.Value {
		var space [128]byte
		var fault value.Value
		buf := space[:0]
		for _, arg := range args {
			if v := arg(f); v.State() == value.Present {
				buf = append(buf, v.String(&f.Arena)...)
			} else {
				fault = value.Worse(fault, v)
			}
		}
		if fault.State() != value.Present {
			return fault
		}
		return value.Text(f.Arena.Keep(buf))
	}
}

func joinCut(f *Frame, args []value.Value) value.Value {
	var joined strings.Builder
	for i := 0; i < len(args); i += 2 {
		n, fault := count(args[i+1])
		if fault.State() != value.Present {
			return fault
		}
		text := args[i].String(&f.Arena)
		joined.WriteString(text[:offset(text, n)])
	}
	return value.Text(joined.String())
}

func equalText(f *Frame, args []value.Value) value.Value {
	return value.Bool(args[0].String(&f.Arena) == args[1].String(&f.Arena))
}

func compareText(f *Frame, args []value.Value) value.Value {
	a, b := args[0].String(&f.Arena), args[1].String(&f.Arena)
	if len(args) == 3 {
		n, fault := count(args[2])
		if fault.State() != value.Present {
			return fault
		}
		a, b = a[:offset(a, n)], b[:offset(b, n)]
	}
	return value.Int(int64(strings.Compare(a, b)))
}

func extract(f *Frame, args []value.Value) value.Value {
	from, faultFrom := count(args[1])
	to, faultTo := count(args[2])
	if fault := value.Worse(faultFrom, faultTo); fault.State() != value.Present {
		return fault
	}
	text := args[0].String(&f.Arena)
	text = text[:offset(text, to)]
	return value.Text(text[offset(text, from-1):])
}

func locate(f *Frame, args []value.Value) value.Value {
	text, start := args[0].String(&f.Arena), 0
	if len(args) == 3 {
		from, fault := count(args[2])
		if fault.State() != value.Present {
			return fault
		}
		start = offset(text, from-1)
	}
	i := strings.Index(text[start:], args[1].String(&f.Arena))
	if i < 0 {
		return value.Int(0)
	}
	return value.Int(int64(utf8.RuneCountInString(text[:start+i]) + 1))
}

func length(f *Frame, args []value.Value) value.Value {
	return value.Int(int64(utf8.RuneCountInString(args[0].String(&f.Arena))))
}

func substitute(f *Frame, args []value.Value) value.Value {
	text := args[0].String(&f.Arena)
	for i := 1; i < len(args); i += 2 {
		old, with := args[i].String(&f.Arena), args[i+1].String(&f.Arena)
		if old == "" {
			continue
		}
		if len(text)+strings.Count(text, old)*(len(with)-len(old)) > maxText {
			return value.Invalidf(errpolicy.ValueTooLong, "@STRSUB would give more than %d bytes", maxText)
		}
		text = strings.ReplaceAll(text, old, with)
	}
	return value.Text(text)
}

func trimmer(trim func(text, cutset string) string) func(*compiler, *param.Call) Func {
	return strict(func(f *Frame, args []value.Value) value.Value { return value.Text(trim(args[0].String(&f.Arena), " ")) })
}

func upper(f *Frame, args []value.Value) value.Value {
	text := args[0].String(&f.Arena)
	var space [128]byte
	buf := space[:0]
	for i := range len(text) {
		switch c := text[i]; {
		case c >= utf8.RuneSelf && utf8.ValidString(text):
			return value.Text(strings.ToUpper(text))
		case c >= utf8.RuneSelf:
			// ToUpper would replace the bad bytes in silence.
			return value.Invalidf(errpolicy.BadCharacter, "@STRUP was given text that is not UTF-8")
		case 'a' <= c && c <= 'z':
			buf = append(buf, c-'a'+'A')
		default:
			buf = append(buf, c)
		}
	}
	return value.Text(f.Arena.Keep(buf))
}
