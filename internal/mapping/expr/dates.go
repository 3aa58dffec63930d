package expr

import (
	"time"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/mapping/value"
	"github.com/cairn-cdc/cairn/internal/param"
)

const (
	secondsPerDay = 24 * 60 * 60
	wholeDay      = secondsPerDay * time.Second
)

func dateFunctions() []Function {
	return []Function{
		{"DATENOW", "", "The local time now, to the second.", "", "", exactly(0), buildNow},
		{"DATEDIFF", "'DD' | 'SS', a, b", "`a` minus `b`: the days between their dates, or whole seconds.",
			"@DATEDIFF('DD', '2024-03-01', '2024-02-01')", "29", exactly(3), buildDifference},
		{"DATE", "output, input, value [, input, value]...",
			"One date, put together from values in the input formats and written in the output format.",
			"@DATE('YYYY-MM-DD', 'CC', 20, 'DDMMMYY', '02JAN27')", "2027-01-02", thenPairs(3), buildDate},
	}
}

func buildNow(c *compiler, _ *param.Call) Func {
	c.out.Volatile, c.out.Passing = true, true
	return func(*Frame) value.Value { return value.Instant(time.Now(), 0) }
}

func buildDifference(c *compiler, e *param.Call) Func {
	inDays := c.keyword(e.Args[0], "DD", "SS") == "DD"
	return whenPresent(c.all(e.Args[1:]), func(f *Frame, args []value.Value) value.Value {
		var moments [2]value.Moment
		for i, arg := range args {
			m, ok := arg.Moment()
			if !ok || m.Infinite != 0 {
				return value.Invalidf(errpolicy.InvalidDate, "%.40q is not a date", arg.String(&f.Arena))
			}
			moments[i] = m
		}
		a, b := value.Comparable(moments[0], moments[1])
		if inDays {
			return value.Int(unixDay(a) - unixDay(b))
		}
		return value.Int((a.UnixMicro() - b.UnixMicro()) / 1e6)
	})
}

func unixDay(t time.Time) int64 { return t.Truncate(wholeDay).Unix() / secondsPerDay }

func buildDate(c *compiler, e *param.Call) Func {
	output := c.format(e.Args[0])
	var inputs []format
	var values []Func
	var given [fieldCount]bool
	for i := 1; i < len(e.Args); i += 2 {
		input := c.format(e.Args[i])
		inputs, values = append(inputs, input), append(values, c.compile(e.Args[i+1]))
		for _, part := range input.parts {
			given[part.field] = true
		}
	}
	if len(c.problems) == 0 && output.needsDate() && !givesDate(given) {
		c.fail(e.Pos, "add an input with YYYY or YY", "@DATE is to write a date, and no input has a year")
	}
	grain := output.grain()
	return whenPresent(values, func(f *Frame, args []value.Value) value.Value {
		var d dateParts
		for i, input := range inputs {
			if !input.read(&d, args[i], &f.Arena) {
				return value.Invalidf(errpolicy.InvalidDate, "%.40q does not fit the format '%s'", args[i].String(nil), input.text)
			}
		}
		t, ok := d.time()
		if !ok {
			return value.Invalidf(errpolicy.DateOutOfRange, "@DATE was given a date that does not exist, from %.40q",
				args[0].String(nil))
		}
		var space [64]byte
		text := f.Arena.Keep(output.write(space[:0], t))
		if grain == 0 {
			return value.Text(text)
		}
		return value.Formatted(text, value.MomentOf(t).Clock().Truncate(grain), grain < wholeDay)
	})
}

func (c *compiler) format(e param.Expr) format {
	text, ok := word(e)
	if name, bare := e.(*param.Column); !ok || bare && !name.Quoted {
		c.fail(e.At(), "write one such as 'YYYY-MM-DD'", "a format of @DATE must be a literal")
		return format{}
	}
	f, err := parseFormat(text)
	if err != nil {
		c.fail(e.At(), "docs/functions.md lists the letters", "%v", err)
	}
	return f
}
