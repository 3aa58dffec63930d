package param

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/cairn-cdc/cairn/internal/home"
	"golang.org/x/text/encoding/unicode"
)

// savings are the ways in which an editor or a typist changes a file without changing its meaning.
var savings = map[string]func(string) string{
	"as is":         func(s string) string { return s },
	"CRLF and BOM":  func(s string) string { return "\uFEFF" + strings.ReplaceAll(s, "\n", "\r\n") },
	"lower case":    strings.ToLower,
	"upper case":    strings.ToUpper,
	"no last line":  strings.TrimSpace,
	"trailing tabs": func(s string) string { return strings.ReplaceAll(s, "\n", " \t\n") },
	"UTF-16": func(s string) string {
		text, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(s) // it replaces bad bytes
		return text
	},
}

func TestSamplesBehaveAsTheirIndexSays(t *testing.T) {
	root := os.Getenv("CAIRN_SAMPLES")
	if root == "" {
		t.Skip("CAIRN_SAMPLES does not name a folder of sample files")
	}
	index, err := os.ReadFile(filepath.Join(root, "prm", "INDEX.tsv"))
	if err != nil {
		t.Fatal(err)
	}
	named := regexp.MustCompile(`[A-Z_]{3,}|semicolon`)
	for _, line := range strings.Split(strings.TrimSpace(string(index)), "\n")[1:] {
		fields := strings.Split(line, "\t")
		name, want := fields[0], fields[1]
		text, err := os.ReadFile(filepath.Join(root, "prm", name))
		if err != nil {
			t.Fatal(err)
		}
		for how, save := range savings {
			f, err := Parse(home.At(t.TempDir()), name, save(string(text)))
			if strings.Contains(strings.ToUpper(f.Text), "REDACTED") {
				t.Errorf("%s, %s: the listing shows a password:\n%s", name, how, f.Text)
			}
			if (err == nil) != strings.HasPrefix(want, "accept") && !strings.Contains(want, "or refuse") {
				t.Errorf("%s, %s: want %q, got %v", name, how, want, err)
			}
			if err == nil {
				continue
			}
			if how == "as is" {
				t.Log(err)
			}
			for _, word := range named.FindAllString(want, -1) {
				if !strings.Contains(err.Error(), word) {
					t.Errorf("%s, %s: want %q, got %v", name, how, want, err)
				}
			}
		}
	}
}
