package trail

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
)

// Position is a place in a trail: a file's number and a byte offset in it.
// An RBA of 0 means the file's first record.
type Position struct {
	Seqno int64 `json:"seqno"`
	RBA   int64 `json:"rba"`
}

// Compare returns -1, 0 or 1 as p lies before, at or after q.
func (p Position) Compare(q Position) int {
	return cmp.Or(cmp.Compare(p.Seqno, q.Seqno), cmp.Compare(p.RBA, q.RBA))
}

func (p Position) String() string { return fmt.Sprintf("seqno %d rba %d", p.Seqno, p.RBA) }

// CSN is a commit sequence number: decimal digits with no leading zero, of any
// length, since some sources count past 64 bits. The empty CSN means none and
// sorts first.
type CSN string

// maxCSNDigits is the longest CSN that ParseCSN takes.
const maxCSNDigits = 128

// CSNOf returns the CSN for a number.
func CSNOf(n uint64) CSN { return CSN(strconv.FormatUint(n, 10)) }

// ParseCSN reads a decimal number or a PostgreSQL LSN such as 0/16B3748.
func ParseCSN(text string) (CSN, error) {
	if high, low, isLSN := strings.Cut(text, "/"); isLSN {
		h, errHigh := strconv.ParseUint(high, 16, 32)
		l, errLow := strconv.ParseUint(low, 16, 32)
		if errHigh == nil && errLow == nil {
			return CSNOf(h<<32 | l), nil
		}
	}
	if text == "" || len(text) > maxCSNDigits || strings.Trim(text, "0123456789") != "" {
		return "", fmt.Errorf("CSN %.40q is neither a whole number of up to %d digits nor an LSN such as 0/16B3748",
			text, maxCSNDigits)
	}
	return CSN(cmp.Or(strings.TrimLeft(text, "0"), "0")), nil
}

// Compare orders two CSNs as numbers.
func (c CSN) Compare(d CSN) int {
	if len(c) != len(d) {
		return cmp.Compare(len(c), len(d))
	}
	return strings.Compare(string(c), string(d))
}
