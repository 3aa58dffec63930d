package number

import (
	"math"
	"math/big"
	"strings"
	"testing"
)

func TestFormatFloat(t *testing.T) {
	for f, want := range map[float64]string{
		0: "0", 1.5e20: "1.5e+20", 123456789: "123456789", 1e-5: "1e-05", math.Inf(-1): "-Infinity",
	} {
		if got := FormatFloat(f); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{
		"0", "-0.0", " +012.50 ", ".5", "5.", "1e-3", "120E+2", "9223372036854775808", "1e99999999999", "e1", ".",
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, ok := Parse(text)
		if !ok || d.Digits == "" || max(d.Point, -d.Point) > 1000 {
			return
		}
		want, _ := new(big.Rat).SetString(strings.TrimSpace(text))
		got, _ := new(big.Rat).SetString(d.String())
		if want == nil || got.Cmp(want) != 0 {
			t.Fatalf("%q became %s", text, d)
		}
		if n, ok := d.Int64(); ok != (want.IsInt() && want.Num().IsInt64()) || ok && n != want.Num().Int64() {
			t.Errorf("%q: got the integer %d, %v", text, n, ok)
		}
	})
}
