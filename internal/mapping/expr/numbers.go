package expr

import (
	"crypto/sha1"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/mapping/value"
	"github.com/cairn-cdc/cairn/internal/param"
)

// maxPadding bounds the length that a function pads or fills to.
const maxPadding = 1 << 16

func numberFunctions() []Function {
	return []Function{
		{"COMPUTE", "expression", "The expression's value, as a number. Arithmetic also works without it.",
			"@COMPUTE((0.1 + 0.2) * 10)", "3.0", exactly(1), buildNumber},
		{"NUMSTR", "text", "The number that the text holds.", "@NUMSTR(' 007.50')", "7.50", exactly(1), buildNumber},
		{"STRNUM", "number, LEFT | LEFTSPACE | RIGHT | RIGHTZERO [, length]",
			"The number as text: bare, with spaces after it, with spaces before it, or with zeros before it. " +
				"The length defaults to the target column's. A longer number is never cut.",
			"@STRNUM(-15, RIGHTZERO, 5)", "-0015", between(2, 3), buildPadded},
		{"NUMBIN", "bytes", "Up to eight bytes as an unsigned number, the most significant first.",
			"@NUMBIN(@HEXTOBIN('0100'))", "256", exactly(1), strict(fromBinary)},
		{"BINARY", "column", "The column's bytes, unconverted.", "@BINARY('12')", `\x3132`, exactly(1), strict(asBytes)},
		{"BINTOHEX", "bytes", "The bytes as upper-case hex digits.", "@BINTOHEX('12z')", "31327A", exactly(1), strict(toHex)},
		{"HEXTOBIN", "text", "The bytes that the hex digits stand for.",
			"@HEXTOBIN('00FF')", `\x00ff`, exactly(1), strict(fromHex)},
		{"BINTOBASE64", "bytes", "The bytes in Base64.", "@BINTOBASE64('12')", "MTI=", exactly(1), strict(toBase64)},
		{"BASE64TOBIN", "text", "The bytes that the Base64 text stands for.",
			"@BASE64TOBIN('AP8=')", `\x00ff`, exactly(1), strict(fromBase64)},
		{"HIGHVAL", "[length]", "That many bytes of FF. The length defaults to the target column's.",
			"@HIGHVAL(2)", `\xffff`, between(0, 1), filler("\xff")},
		{"LOWVAL", "[length]", "The same with bytes of 00.", "@LOWVAL(2)", `\x0000`, between(0, 1), filler("\x00")},
		{"OGG_SHA1", "value", "The SHA-1 hash: 20 bytes for a binary column, otherwise 40 lower-case hex digits.",
			"@STREXT(@OGG_SHA1('abc'), 1, 8)", "a9993e36", exactly(1), strict(hash)},
	}
}

func buildNumber(c *compiler, e *param.Call) Func {
	x := c.compile(e.Args[0])
	return func(f *Frame) value.Value { return x(f).Number() }
}

func buildPadded(c *compiler, e *param.Call) Func {
	style := c.keyword(e.Args[1], "LEFT", "LEFTSPACE", "RIGHT", "RIGHTZERO")
	args := []Func{buildNumber(c, e), constant(value.Int(int64(min(c.Width, maxPadding))))}
	if len(e.Args) == 3 {
		args[1] = c.compile(e.Args[2])
	}
	return whenPresent(args, func(f *Frame, args []value.Value) value.Value {
		text := args[0].String(&f.Arena)
		width, fault := count(args[1])
		gap := max(width-len(text), 0)
		switch {
		case fault.State() != value.Present:
			return fault
		case width > maxPadding:
			return value.Invalidf(errpolicy.ValueTooLong, "@STRNUM pads to at most %d characters", maxPadding)
		case style == "LEFTSPACE":
			text += strings.Repeat(" ", gap)
		case style == "RIGHT":
			text = strings.Repeat(" ", gap) + text
		case style == "RIGHTZERO":
			digits := strings.TrimPrefix(text, "-")
			text = text[:len(text)-len(digits)] + strings.Repeat("0", gap) + digits
		}
		return value.Text(text)
	})
}

func fromBinary(f *Frame, args []value.Value) value.Value {
	data := args[0].Data(&f.Arena)
	if len(data) > 8 {
		return value.Invalidf(errpolicy.NumericOverflow, "@NUMBIN takes up to 8 bytes, and was given %d", len(data))
	}
	var n uint64
	for i := range len(data) {
		n = n<<8 | uint64(data[i])
	}
	return value.Text(strconv.FormatUint(n, 10)).Number()
}

func asBytes(f *Frame, args []value.Value) value.Value { return value.Bytes(args[0].Data(&f.Arena)) }

func toHex(f *Frame, args []value.Value) value.Value {
	return value.Text(strings.ToUpper(hex.EncodeToString([]byte(args[0].Data(&f.Arena)))))
}

func fromHex(f *Frame, args []value.Value) value.Value {
	text := args[0].String(&f.Arena)
	data, err := hex.DecodeString(text)
	if err != nil {
		return value.Invalidf(errpolicy.InvalidValue, "%.40q is not pairs of hex digits", text)
	}
	return value.Bytes(string(data))
}

func toBase64(f *Frame, args []value.Value) value.Value {
	return value.Text(base64.StdEncoding.EncodeToString([]byte(args[0].Data(&f.Arena))))
}

func fromBase64(f *Frame, args []value.Value) value.Value {
	text := args[0].String(&f.Arena)
	data, err := base64.StdEncoding.DecodeString(text)
	if err != nil {
		return value.Invalidf(errpolicy.InvalidValue, "%.40q is not Base64", text)
	}
	return value.Bytes(string(data))
}

func filler(fill string) func(*compiler, *param.Call) Func {
	return func(c *compiler, e *param.Call) Func {
		length := int64(c.Width)
		if len(e.Args) > 0 {
			length = wholeLiteral(e.Args[0])
		} else if c.Target == nil {
			return constant(value.In(value.Missing)) // only the form is being checked
		}
		if length < 1 || length > maxPadding {
			return c.fail(e.Pos, "write it as in @"+e.Name+"(8)", "@%s needs a length from 1 to %d here", e.Name, maxPadding)
		}
		return constant(value.Bytes(strings.Repeat(fill, int(length))))
	}
}

func hash(f *Frame, args []value.Value) value.Value {
	sum := sha1.Sum([]byte(args[0].Data(&f.Arena)))
	return value.Digest(sum[:])
}
