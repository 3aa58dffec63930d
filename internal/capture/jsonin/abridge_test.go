package jsonin

import (
	"io"
	"strings"
	"testing"
	"testing/iotest"
)

func TestKnownSchemaHidesNothing(t *testing.T) {
	line := func(field, value string, lsn int) string {
		return typed(field, strings.TrimSpace(dbz("c", `"after":{"v":`+value+`}`, lsn, ""))) + "\n"
	}
	const date, plain = `"name":"io.debezium.time.Date"`, `"type":"int32"`
	const want = "insert(v=1970-01-02) ; insert(v=2) ; insert(v=1970-01-04) ; insert(v=4) ;"
	good := line(date, "1", 10) + line(plain, "2", 20) + "\r\n" + line(date, "3", 30) + line(plain, "4", 40)
	next := line(date, "5", 50)
	opening, _, _ := strings.Cut(next, `,"payload"`)
	for rest, fault := range map[string]string{
		line(date, "05", 50):    "line 6: invalid JSON",
		line(date+",", "5", 50): "line 6: invalid JSON",
		next[:30]:               "line 6: invalid JSON: the input ends",
		opening:                 "line 6: invalid JSON: the input ends",
		"[\n" + next + "]":      "line 6: expected a JSON object",
	} {
		for _, input := range []io.Reader{strings.NewReader(good + rest), iotest.OneByteReader(strings.NewReader(good + rest))} {
			prefix := prefixIn(t.TempDir())
			_, err := importAs(debezium, prefix, input)
			if got := outline(prefix); got != want || err == nil || !strings.Contains(err.Error(), fault) {
				t.Errorf("%s: got %q, %v", rest, got, err)
			}
		}
	}
}
