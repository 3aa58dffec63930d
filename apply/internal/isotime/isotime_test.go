package isotime_test

import (
	"testing"
	"time"

	"github.com/cairn-cdc/cairn/apply/internal/isotime"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"2024-02-29":                          "2024-02-29T00:00:00Z 0s",
		"0001-01-01T00:00:00Z":                "0001-01-01T00:00:00Z 0s",
		"2027-01-02 03:04:05.5-08":            "2027-01-02T11:04:05.5Z -8h0m0s",
		"2027-01-02 03:04:05.123456789+05:30": "2027-01-01T21:34:05.123456789Z 5h30m0s",

		"2023-02-29": "", "0000-01-01": "", "2027-1-02": "", "2027-01-00": "", "20x7-01-02": "", "2027-01-02 03:04": "",
		"2027-01-02 24:00:00": "", "2027-01-02 03:04:60": "", "2027-01-02 03:04:05,5": "", "2027-01-02 03:04:05.": "",
		"2027-01-02 03:04:05+16": "", "2027-01-02 03:04:05 BC": "", "2027-01-02 03:04:05 01": "", "2027-01-02 03:04:05+01:60": "",
	} {
		got := ""
		if at, offset, ok := isotime.Parse(text); ok {
			got = at.Format(time.RFC3339Nano) + " " + offset.String()
		}
		if got != want {
			t.Errorf("Parse(%q) = %q, want %q", text, got, want)
		}
	}
}
