package param

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cairn-cdc/cairn/errpolicy"
)

var update = flag.Bool("update", false, "rewrite the tables of docs/parameters.md")

const (
	referencePath = "../../docs/parameters.md"
	generatedMark = "<!-- The rest is written by: go test ./internal/param -run Reference -update -->\n"
)

func TestReferenceIsCurrent(t *testing.T) {
	page, err := os.ReadFile(referencePath)
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(page), generatedMark)
	want := prose + generatedMark + reference(theGrammar())
	if *update {
		if err := os.WriteFile(referencePath, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != want {
		t.Error("docs/parameters.md is out of date; run go test ./internal/param -run Reference -update")
	}
}

func reference(g *grammar) string {
	var out strings.Builder
	out.WriteString("\n## Error names\n\n| Name | Number | SQLSTATE | DEFAULT covers it |\n|---|---|---|---|\n")
	for _, e := range errpolicy.Known {
		covered := map[bool]string{true: "yes", false: "no"}[e.Class == errpolicy.ClassRecord]
		fmt.Fprintf(&out, "| %s | %d | %s | %s |\n", e.Name, e.Number, e.SQLState, covered)
	}
	writeSection(&out, "Parameters", g.root.rows)
	for _, s := range g.options {
		rows := s.rows
		if s == g.mapOptions {
			rows = mapOptions // the toggles are listed once
		}
		writeSection(&out, "Options of "+s.parent, rows)
	}
	return out.String()
}

func writeSection(out *strings.Builder, title string, rows []parameter) {
	fmt.Fprintf(out, "\n## %s\n", title)
	headings := [...]string{
		obeyed:  "| Obeyed | In | Meaning |\n|---|---|---|",
		noted:   "| Accepted with a note | In | Why it has no effect |\n|---|---|---|",
		refused: "| Refused | In | Why | Instead |\n|---|---|---|---|",
	}
	for how, heading := range headings {
		for _, row := range rows {
			if row.treatment != treatment(how) {
				continue
			}
			if heading != "" {
				fmt.Fprintf(out, "\n%s\n", heading)
				heading = ""
			}
			cells := []string{"`" + strings.Join(row.names, "`, `") + "`", initials(row.kinds), row.about}
			if row.syntax != "" {
				cells[0] += " `" + row.syntax + "`"
			}
			if row.treatment == refused {
				cells = append(cells, row.instead)
			}
			for _, cell := range cells {
				fmt.Fprintf(out, "| %s ", strings.ReplaceAll(cell, "|", `\|`))
			}
			out.WriteString("|\n")
		}
	}
}

func initials(kinds Kind) string {
	var letters []string
	for _, kind := range []Kind{KindReplicat, KindExtract, KindManager} {
		if kinds&kind != 0 {
			letters = append(letters, kind.String()[:1])
		}
	}
	return strings.Join(letters, " ")
}

func TestNoNameHasTwoRowsForOneKind(t *testing.T) {
	g := theGrammar()
	for _, s := range append([]*section{g.root}, g.options...) {
		for name, rows := range s.byName {
			var seen Kind
			for _, row := range rows {
				if seen&row.kinds != 0 || row.about == "" || (row.treatment == refused) != (row.instead != "") {
					t.Errorf("%s %s has two rows, or lacks its reason or its remedy", s.parent, name)
				}
				seen |= row.kinds
			}
		}
	}
}

func TestWhatHasNoEffectIsNoted(t *testing.T) {
	f := mustParse(t, `CACHEMGR CACHESIZE 1GB, CACHEDIRECTORY ./dirtmp 2GB
		GETENV (NLS_LANG)
		DBOPTIONS INTEGRATEDPARAMS (parallelism 6, eager_size (1)), LOBWRITESIZE 1MB
		GROUPTRANSOPS 1
		GROUPTRANSOPS 2
		REPERROR (23505, IGNORE)
		MAP "hr.emp", TARGET b, THREADRANGE (1-4, id);`)
	var lines []int
	for _, n := range f.Notes {
		lines = append(lines, n.Line)
	}
	same(t, Problems(f.Notes).Error(), lines, []int{1, 2, 3, 3, 5, 6, 7, 7})
}
