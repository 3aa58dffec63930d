package jsonin

import (
	"encoding/json/jsontext"
	"errors"
	"io"
	"strings"
	"testing"
)

func TestOversizeValueStaysOutOfMemory(t *testing.T) {
	const limit = 3 * largeValue
	for _, c := range [][2]string{{`{"a":"`, "a"}, {`{"a":"`, `\"}`}, {`[`, `{"a":"]"},`}, {``, "1"}, {``, " "}} {
		g := gauge{source: strings.NewReader(c[0] + strings.Repeat(c[1], limit/len(c[1])+1)), dir: t.TempDir(), limit: limit}
		d := jsontext.NewDecoder(&g)
		g.begun = d.UnreadBuffer
		if _, err := d.ReadValue(); !errors.Is(err, errTooLarge) || len(d.UnreadBuffer()) > 2*largeValue {
			t.Errorf("%q: got %v with %d bytes in memory", c, err, len(d.UnreadBuffer()))
		}
	}
}

func TestLargeMessages(t *testing.T) {
	value := strings.Repeat(`}\\\"`, largeValue/4)
	large := `{"op":"insert","table":"s.t","after":{"v":"` + value + `"}}` + "\n"
	prefix := prefixIn(t.TempDir())
	input := io.MultiReader(strings.NewReader(large+large), strings.NewReader(`{"op":"commit"}`+"\n"+large[:len(large)-9]))
	_, err := importAs("cairn", prefix, input)
	if err == nil || !strings.Contains(err.Error(), "line 4: invalid JSON: the input ends") {
		t.Errorf("got %v", err)
	}
	if row := "insert(v=" + unescape(value) + ") "; outline(prefix) != row+row+";" {
		t.Error("the large rows did not arrive unchanged")
	}
}
