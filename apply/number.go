package apply

import (
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"
)

// maxExponent bounds the numbers that are written out in full.
const maxExponent = 1000

// isPlainInt reports whether text is an integer in its one plain spelling.
func isPlainInt(text string) bool {
	digits := strings.TrimPrefix(text, "-")
	return allDigits(digits) && (digits[0] != '0' || text == "0")
}

func allDigits(text string) bool {
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return text != ""
}

// isPlainNumber reports whether text is digits with at most a sign and a point.
func isPlainNumber(text string) bool {
	whole, fraction, hasPoint := strings.Cut(strings.TrimPrefix(text, "-"), ".")
	return allDigits(whole) && (whole[0] != '0' || len(whole) == 1) && (!hasPoint || allDigits(fraction))
}

// plainNumber returns a finite number's shortest spelling without an exponent.
func plainNumber(text string) (string, bool) {
	if !isPlainNumber(text) {
		d, _, err := apd.NewFromString(strings.TrimSpace(text))
		if err != nil || d.Form != apd.Finite || d.Exponent > maxExponent || d.Exponent < -maxExponent {
			return "", false
		}
		if d.IsZero() {
			return "0", true
		}
		text = d.Text('f')
	}
	if strings.Contains(text, ".") {
		text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
	}
	if text == "-0" {
		return "0", true
	}
	return text, true
}

// wholeBounds returns whole numbers between which a plainly spelled one lies.
func wholeBounds(text string) (floor, ceiling int64, ok bool) {
	const maxDigits = 18
	whole, fraction, hasPoint := strings.Cut(text, ".")
	n, err := strconv.ParseInt(whole, 10, 64)
	switch {
	case err != nil || len(whole) > maxDigits || hasPoint && !allDigits(fraction):
		return 0, 0, false
	case strings.Trim(fraction, "0") == "":
		return n, n, true
	case whole[0] == '-':
		return n - 1, n, true
	default:
		return n, n + 1, true
	}
}

// digitCounts returns how many digits a plainNumber has before and after its point.
func digitCounts(plain string) (whole, fraction int) {
	before, after, _ := strings.Cut(strings.TrimPrefix(plain, "-"), ".")
	if before == "0" {
		before = ""
	}
	return len(before), len(after)
}

// losesDigits reports whether rounding a plainNumber to a scale would change it.
func losesDigits(plain string, scale int) bool {
	if _, fraction := digitCounts(plain); fraction > 0 || scale >= 0 {
		return fraction > scale
	}
	return plain != "0" && len(plain)-len(strings.TrimRight(plain, "0")) < -scale
}
