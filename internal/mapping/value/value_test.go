package value

import (
	"math/big"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/cairn-cdc/cairn/trail"
)

func exact(t *rapid.T, v Value) *big.Rat {
	r, ok := new(big.Rat).SetString(v.String(nil))
	if !ok || v.State() != Present {
		t.Fatalf("%+v is not a number", v)
	}
	return r
}

// The numbers are drawn on both sides of the small form's limit.
func TestArithmeticAgreesWithRationals(t *testing.T) {
	numbers := rapid.Map(rapid.StringMatching(`-?([0-9]{1,22}|9{17,19}|[0-9])(\.[0-9]{1,19})?`), Text)
	rapid.Check(t, func(t *rapid.T) {
		a, b := numbers.Draw(t, "a"), numbers.Draw(t, "b")
		x, y := exact(t, a), exact(t, b)
		same := func(name string, got Value, want *big.Rat) {
			if exact(t, got).Cmp(want) != 0 {
				t.Fatalf("%s gave %s, want %s", name, got.String(nil), want.FloatString(40))
			}
		}
		same("+", Add(a, b), new(big.Rat).Add(x, y))
		same("-", Subtract(a, b), new(big.Rat).Sub(x, y))
		same("*", Multiply(a, b), new(big.Rat).Mul(x, y))
		scale := rapid.IntRange(0, 20).Draw(t, "scale")
		same("rounding", a.Round(scale), exact(t, Text(x.FloatString(scale))))
		if order, _ := Compare(a.Number(), b); order != x.Cmp(y) {
			t.Fatalf("Compare gave %d", order)
		}
		if y.Sign() == 0 {
			return
		}
		same("/ of a product", Divide(Multiply(a, b), b), x)
		q := new(big.Rat).Quo(x, y)
		whole := new(big.Rat).SetInt(new(big.Int).Quo(q.Num(), q.Denom()))
		same(`\`, Remainder(a, b), new(big.Rat).Sub(x, whole.Mul(whole, y)))
		off := new(big.Rat).Sub(exact(t, Divide(a, b)), q)
		if off.Abs(off).Mul(off, exact(t, Text("1e37"))).Cmp(q.Abs(q)) > 0 {
			t.Fatalf("/ gave %s", Divide(a, b).String(nil))
		}
	})
}

func TestRoundingToHundreds(t *testing.T) {
	for text, want := range map[string]int64{"149.9": 100, "-150": -200, "5": 0} {
		if got, _ := Text(text).Round(-2).Whole(); got != want {
			t.Errorf("%s became %d", text, got)
		}
	}
}

func TestHugeNumbersAreRefused(t *testing.T) {
	for _, v := range []Value{Text(strings.Repeat("9", 1<<20)).Number(), Multiply(Text("1e99999"), Text("1e99999"))} {
		if v.State() != Invalid {
			t.Errorf("a number of %d digits was made", len(v.text))
		}
	}
}

func TestInstantIsLocalAsTextAndExactInAZonedColumn(t *testing.T) {
	at := time.Date(2027, 1, 2, 10, 0, 0, 999_000_000, time.UTC)
	v := Instant(at, 0)
	if got, want := v.String(nil), at.Local().Format(time.DateTime); got != want {
		t.Errorf("as text it is %s, want %s", got, want)
	}
	if got, _ := v.Spell(nil, trail.KindTimestampTZ); got != "2027-01-02 10:00:00+00" {
		t.Errorf("with a zone it is %s", got)
	}
}

func FuzzParseMoment(f *testing.F) {
	for _, seed := range []string{"2027-01-02", "2027-01-02:10:00:00.25", "0044-03-15 10:00:00+05:30 BC", "12027-01-02T10:00Z"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		m, ok := ParseMoment(text)
		if !ok || m.Infinite != 0 || max(m.Year(), -m.Year()) > 9_000_000 {
			return
		}
		spelled := m.Spell(trail.KindTimestampTZ)
		if again, ok := ParseMoment(spelled); !ok || again.Compare(m) != 0 {
			t.Errorf("%q was respelled as %q", text, spelled)
		}
	})
}
