package param

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/home"
)

// parser reads one file and those that it includes.
type parser struct {
	home    home.Home
	grammar *grammar
	// group is the name that the file was asked for by, or empty.
	group string

	// The input.
	src      *source
	outer    []*source
	listings []listing
	spent    int
	// lineStart says that no token has been taken from the line, and lastEnd is where the last one ended.
	lineStart bool
	lastEnd   Pos
	macroChar rune
	macros    map[string]macro
	defining  bool

	// The statement in hand. keyword is that of its latest option, if it has options.
	keyword    string
	keywordAt  Pos
	depth      int
	operators  int
	spansLines bool
	// cutShort says that getting past a fault has led to the next statement.
	cutShort bool
	// sensitive says that the statement may hold a password.
	sensitive bool
	// mapping is the MAP or MAPEXCEPTION in hand, or nil.
	mapping        *Map
	exceptionsOnly bool

	// What is in force for the MAPs below. rulesFrom is where the rules that no MAP has used yet begin.
	toggles    Toggles
	matches    ColMatch
	policy     errpolicy.Policy
	rulesFrom  int
	catalog    Ident
	retryDelay Setting[time.Duration]

	// kind is 0 until it is known. Meanwhile fits is the kinds that every
	// statement so far is right for, and likely is the best guess.
	kind, fits, likely Kind
	named              Pos

	file     *File
	replicat Replicat
	extract  Extract
	manager  Manager
	// maxParallelism is MAX_APPLY_PARALLELISM.
	maxParallelism Setting[int]
	// macroSecrets are passwords that came out of macros, where no pattern would find them.
	macroSecrets []string
	problems     Problems
}

func newParser() *parser {
	return &parser{src: &source{}, macroChar: '#', macros: map[string]macro{}, fits: anyKind, file: &File{}}
}

// parse reads a file as the kind that it names or, failing that, suggests. A
// wrong first guess costs a second reading.
func parse(h home.Home, path, group, text string) (*File, error) {
	var kind Kind
	if strings.EqualFold(filepath.Base(path), ManagerName+extension) {
		kind = KindManager
	}
	for {
		p := newParser()
		p.home, p.grammar, p.group, p.kind, p.file.Path = h, theGrammar(), group, kind, path
		p.readAll(path, text)
		kind = cmp.Or(p.kind, p.likely, KindReplicat)
		if p.fits&kind != 0 {
			return p.finish(kind)
		}
	}
}

func (p *parser) readAll(path, text string) {
	catch[gaveUp](func() {
		if catch[failed](func() { p.open(path, text, nil) }) {
			return
		}
		afterBadLogin := false
		for p.toStatement() {
			// A stray word after a broken login may be its password.
			p.sensitive = afterBadLogin && !p.startsStatement(p.ahead())
			bad := catch[failed](p.statement)
			afterBadLogin = bad && p.sensitive && p.keyword != ""
			if bad {
				p.skipStatement()
			}
		}
	})
}

// toStatement moves to the next statement, and says whether there is one.
func (p *parser) toStatement() bool {
	p.depth, p.operators, p.spansLines, p.cutShort, p.mapping, p.keyword = 0, 0, false, false, nil, ""
	for {
		switch p.peek() {
		case endOfInput:
			return false
		case '\n':
			p.takeNewline()
		case ';':
			p.take(1)
		default:
			return true
		}
	}
}

func (p *parser) statement() {
	p.refuseUnknownMacro()
	row := p.grammar.root.find(p.word(), p.kind)
	if row == nil {
		p.unknownParameter()
	}
	if p.kind == 0 {
		p.fits &= row.kinds
		if single := row.kinds&(row.kinds-1) == 0; single && p.likely == 0 {
			p.likely = row.kinds
		}
	}
	p.spansLines = row.ending == atSemicolon
	p.use(row)
	if row.ending == atLineEnd && !p.cutShort {
		p.endLine()
	}
}

// use consumes a parameter or an option, and treats it as its row says.
func (p *parser) use(row *parameter) {
	p.keyword, p.keywordAt = p.word(), p.here()
	p.takeWord()
	switch {
	case p.kind != 0 && row.kinds&p.kind == 0:
		p.failAt(p.keywordAt, fmt.Sprintf("%s is not a parameter of %s", p.keyword, kindNames(p.kind)),
			"it belongs in the file of "+kindNames(row.kinds))
	case row.treatment == refused:
		p.failAt(p.keywordAt, p.keyword+" is not supported: "+row.about, row.instead)
	case row.treatment == noted:
		p.note(p.keywordAt, p.keyword+" has no effect: "+row.about)
	}
	if row.read != nil {
		row.read(p)
	}
}

// option reads one of the options that a section of the table lists.
func (p *parser) option(s *section) {
	p.refuseUnknownMacro()
	word := p.word()
	row := s.find(word, p.kind)
	switch {
	case row != nil:
		p.use(row)
	case word == "":
		p.expected("an option of " + s.parent)
	default:
		at, message := p.here(), fmt.Sprintf("unknown %s option %s", s.parent, p.found())
		p.takeWord()
		p.failAt(at, message, cmp.Or(Suggest(word, s.names(p.kind)), seeReference))
	}
}

// options reads a one-line statement's options, and reports each bad one that it can get past.
func (p *parser) options(s *section) {
	for p.more() && p.tryOption(s) {
		continue
	}
}

// tryOption reads an option. After a bad one it moves on to the next, and says whether the statement goes on.
func (p *parser) tryOption(s *section) bool {
	mapping, left := p.mapping, len(p.ahead())
	if !catch[failed](func() { p.option(s) }) {
		return true
	}
	if p.mapping = mapping; len(p.src.rest) == left {
		p.skipToken()
	}
	p.skipTo(func() bool { return s.find(p.word(), 0) != nil })
	if p.peek() == endOfInput || p.atNextStatement() {
		p.cutShort = true
	}
	return !p.cutShort
}

// someOptions is options where there must be at least one.
func (p *parser) someOptions(s *section) {
	if !p.more() {
		p.expected("an option")
	}
	p.options(s)
}

const seeReference = "docs/parameters.md lists them all"

func (p *parser) unknownParameter() {
	word := p.word()
	switch {
	case p.sensitive:
		p.fail("this line starts with no parameter", "end the line above with & to continue it")
	case p.peek() == '#':
		p.fail("# does not start a comment", "use -- instead")
	case word == "":
		p.expected("a parameter")
	}
	for _, s := range p.grammar.options {
		if s.find(word, p.kind) == nil {
			continue
		}
		if s == p.grammar.mapOptions {
			p.fail(word+" is an option of MAP, and stands outside one, or after its semicolon",
				"move it into the MAP, before the semicolon")
		}
		p.fail(fmt.Sprintf("%s is an option of %s, not a parameter", word, s.parent), fmt.Sprintf("write %s %s", s.parent, word))
	}
	hint := Suggest(word, p.grammar.root.names(p.kind))
	if joined := word + p.secondWord(); p.grammar.root.find(joined, p.kind) != nil {
		hint = "did you mean " + joined + "?"
	} else if meant, ok := misnomers[word]; ok {
		hint = "did you mean " + meant + "?"
	}
	p.fail("unknown parameter "+p.found(), cmp.Or(hint, seeReference))
}

// misnomers are words that people write for a parameter whose spelling is not near them.
var misnomers = map[string]string{
	"TRAIL": "EXTTRAIL", "USER": "USERID", "ALIAS": "USERIDALIAS", "DBLOGIN": "USERID or USERIDALIAS",
	"SOURCE": "SOURCEDB", "PARALLELISM": "APPLY_PARALLELISM", "KAFKA": "SOURCEKAFKA", "HEARTBEAT": "HEARTBEATINTERVAL",
	"METRICS": "METRICSADDR", "EXCLUDE": "MAPEXCLUDE or TABLEEXCLUDE",
}

// endLine checks that a one-line statement is over.
func (p *parser) endLine() {
	if !p.more() {
		return
	}
	hint := ""
	if p.sensitive {
		hint = "quote a value that has spaces in it"
	} else if p.startsStatement(p.ahead()) {
		hint = "each parameter goes on a line of its own"
	}
	p.fail(fmt.Sprintf("expected the end of the line after %s, found %s", p.keyword, p.found()), hint)
}

// set gives a setting its value, at the keyword in hand.
func set[T comparable](p *parser, s *Setting[T], value T) {
	if s.Given() && s.Value != value {
		p.note(p.keywordAt, fmt.Sprintf("%s replaces the setting at %s", p.keyword, s.Pos.Origin()))
	}
	*s = Setting[T]{value, p.keywordAt}
}

// setOnce is set for what a file cannot have two of.
func setOnce[T comparable](p *parser, s *Setting[T], value T) {
	if s.Given() && s.Value != value {
		p.report(p.keywordAt, fmt.Sprintf("a second %s differs from the one at %s", p.keyword, s.Pos.Origin()),
			"a group has only one; remove the other, or make a second group")
		return
	}
	*s = Setting[T]{value, p.keywordAt}
}

// nameGroup reads REPLICAT or EXTRACT.
func (p *parser) nameGroup(kind Kind) {
	if p.kind == 0 {
		p.kind = kind
	}
	at, name := p.here(), p.text("the group's name", wildName)
	switch {
	case p.named.Line != 0:
		p.failAt(p.keywordAt, "the group is already named at "+p.named.Origin(), "each group has a file of its own")
	case !isGroupName(name):
		p.failAt(at, fmt.Sprintf("%.64q cannot name a group", name),
			fmt.Sprintf("use up to %d letters, digits and underscores", maxGroupName))
	case p.group != "" && !strings.EqualFold(p.group, name):
		p.failAt(at, fmt.Sprintf("the file is for group %s, and names %s", strings.ToLower(p.group), name),
			"change the name here, or rename the file")
	}
	p.named, p.file.Group = at, strings.ToLower(name)
}

func (p *parser) finish(kind Kind) (*File, error) {
	f := p.file
	f.Kind = kind
	f.Group = cmp.Or(f.Group, strings.TrimSuffix(strings.ToLower(filepath.Base(f.Path)), extension))
	catch[gaveUp](func() {
		switch kind {
		case KindReplicat:
			f.Replicat = &p.replicat
			p.finishReplicat()
		case KindExtract:
			f.Extract = &p.extract
			p.finishExtract()
		case KindManager:
			f.Manager = &p.manager
		}
	})
	f.Text = p.maskedText()
	if p.problems == nil {
		return f, nil
	}
	order := map[string]int{}
	for i, l := range slices.Backward(p.listings) {
		order[l.name] = i
	}
	slices.SortStableFunc(p.problems, func(a, b Problem) int {
		return cmp.Or(cmp.Compare(order[a.File], order[b.File]), cmp.Compare(a.Line, b.Line))
	})
	return f, p.problems
}
