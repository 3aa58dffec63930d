package expr

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write the tables of docs/functions.md anew")

const manual = "../../../docs/functions.md"

func tableRow(cells ...string) string {
	for i, cell := range cells {
		cells[i] = strings.ReplaceAll(cell, "|", `\|`)
	}
	return "| " + strings.Join(cells, " | ") + " |\n"
}

func functionRows(functions []Function) string {
	rows := "| Function | Result | Example |\n|---|---|---|\n"
	for _, f := range functions {
		example := ""
		if f.Example != "" {
			example = fmt.Sprintf("`%s` is `%s`", f.Example, f.Result)
		}
		rows += tableRow(fmt.Sprintf("`@%s(%s)`", f.Name, f.Args), f.Doc, example)
	}
	return rows
}

func letterRows() string {
	rows := "| Letters | Stand for |\n|---|---|\n"
	for _, l := range DateFormats {
		rows += tableRow("`"+l.Letters+"`", l.Doc)
	}
	return rows
}

func factRows() string {
	rows := "| Type | Key | Result |\n|---|---|---|\n"
	for _, f := range Facts {
		var keys []string
		for _, key := range f.Keys {
			if key == "" {
				keys = append(keys, "none")
			} else {
				keys = append(keys, "`"+key+"`")
			}
		}
		rows += tableRow("`"+f.Type+"`", strings.Join(keys, ", "), f.Doc)
	}
	return rows
}

// Each generated table follows a comment that names it, and ends at the next blank line.
func TestManualIsCurrent(t *testing.T) {
	old, err := os.ReadFile(manual)
	if err != nil {
		t.Fatal(err)
	}
	text := string(old)
	for name, rows := range map[string]string{
		"choices": functionRows(choiceFunctions()), "text": functionRows(textFunctions()), "numbers": functionRows(numberFunctions()),
		"dates": functionRows(dateFunctions()), "record": functionRows(recordFunctions()), "letters": letterRows(), "facts": factRows(),
	} {
		marker := "<!-- generated: " + name + " -->\n\n"
		head, rest, found := strings.Cut(text, marker)
		if !found {
			t.Fatalf("%s lacks %q", manual, marker)
		}
		_, tail, _ := strings.Cut(rest, "\n\n")
		text = head + marker + rows + "\n" + tail
	}
	if i := slices.IndexFunc(Functions(), func(f Function) bool { return !strings.Contains(text, "`@"+f.Name+"(") }); i >= 0 {
		t.Errorf("@%s is in no table of the manual", Functions()[i].Name)
	}
	if *update {
		if err := os.WriteFile(manual, []byte(text), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if text != string(old) {
		t.Errorf("%s is out of date; run: go test ./internal/mapping/expr -update", manual)
	}
}
