package param

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits, which docs/parameters.md states.
const (
	maxTextBytes = 16 << 20 // a file, with what it includes and what its macros expand to
	maxIncludes  = 16       // files within files
	maxMacros    = 32       // macros within macros
	maxNesting   = 200      // parentheses within parentheses
	maxOperators = 10_000   // in one statement
	maxRules     = 1000     // REPERROR rules in force
	maxProblems  = 1000
)

var errTooLarge = fmt.Errorf("parameters are limited to %d MB, included files and expanded macros counted", maxTextBytes>>20)

// source is text being read: a file, or the expansion of a macro.
type source struct {
	// rest is what has not been read, and pos is where it starts. In an
	// expansion, pos stays at the call.
	rest string
	pos  Pos
	// macro is the name of the macro, and macroDepth how many lie around it, itself included.
	macro      string
	macroDepth int
	args       []string
	// files is the paths of the file and of those that include it.
	files []string
}

// listing is a file that was read, for File.Text.
type listing struct{ name, text string }

func readText(path string) (string, error) {
	f, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxTextBytes+1))
	return string(data), err
}

// LineEnds makes every kind of line end a newline.
var LineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// open starts reading a file's text at the present place.
func (p *parser) open(path, raw string, includers []string) {
	name := path
	if rel, err := filepath.Rel(string(p.home), path); err == nil && filepath.IsLocal(rel) {
		name = rel
	}
	p.spend(Pos{File: name}, len(raw))
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		p.failAt(Pos{File: name}, "cannot decode the file: "+err.Error(), "save it as UTF-8")
	}
	text = LineEnds.Replace(text)
	if before, _, found := strings.Cut(text, "\x00"); found {
		p.failAt(Pos{name, strings.Count(before, "\n") + 1, 1},
			"the file has a NUL byte, so it is binary, or UTF-16 without a byte order mark", "save it as UTF-8")
	}
	if !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	p.listings = append(p.listings, listing{name, text})
	p.push(&source{rest: text, pos: Pos{name, 1, 1}, files: append(slices.Clip(includers), path)})
	p.lineStart = true
}

func (p *parser) push(s *source) {
	if p.src.files != nil { // the first file is never left, so that its end has a place
		p.outer = append(p.outer, p.src)
	}
	p.src = s
}

// spend counts text against the limit, and gives up reading once that is passed.
func (p *parser) spend(at Pos, bytes int) {
	if p.spent += bytes; p.spent > maxTextBytes {
		p.giveUp(at, errTooLarge.Error(), "")
	}
}

// include reads OBEY or INCLUDE.
func (p *parser) include() {
	at, includers, includer := p.here(), p.src.files, p.src.pos.File
	written := p.value("a file's name")
	p.endLine()
	path := p.home.Path(written)
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		beside := filepath.Join(filepath.Dir(includers[len(includers)-1]), written)
		if other, otherErr := os.Stat(beside); otherErr == nil {
			path, info, err = beside, other, nil
		}
	}
	what := fmt.Sprintf("the %s file %q", p.keyword, written)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		p.report(at, what+" is missing", fmt.Sprintf("cairn looked for %q, and beside %s", path, includer))
	case err != nil:
		p.report(at, fmt.Sprintf("cannot read %s: %v", what, err), "")
	case !info.Mode().IsRegular():
		p.report(at, what+" is not a regular file", "")
	case slices.Contains(includers, path):
		p.report(at, what+" includes itself", "remove this line")
	case len(includers) > maxIncludes:
		p.giveUp(at, fmt.Sprintf("files are included more than %d deep", maxIncludes), "")
	default:
		text, err := readText(path)
		if err != nil {
			p.report(at, fmt.Sprintf("cannot read %s: %v", what, err), "")
			return
		}
		const leastCost = 1 << 10 // so that empty files cannot be opened without end
		p.spend(at, leastCost)
		p.open(path, text, includers)
	}
}
