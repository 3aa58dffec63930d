package param

import (
	"slices"
	"strings"
	"sync"
)

// treatment is what cairn does with a parameter.
type treatment uint8

const (
	obeyed  treatment = iota
	noted             // accepted with a note: only for what cannot affect data
	refused           // an error, with the reason and what to use instead
)

// ending says how a statement ends.
type ending uint8

const (
	atLineEnd ending = iota
	atSemicolon
	byItself // its reader checks its end
)

const (
	anyGroup = KindReplicat | KindExtract
	anyKind  = anyGroup | KindManager
)

// parameter is a row of the table: a parameter or an option, with those that share its fate.
type parameter struct {
	names     []string
	kinds     Kind
	treatment treatment
	ending    ending
	// syntax is what follows the name.
	syntax string
	// about is what an obeyed parameter does, or why another is noted or refused.
	about   string
	instead string
	// read reads what follows the name; nil if nothing does.
	read func(*parser)
}

func obey(kinds Kind, names, syntax, about string, read func(*parser)) parameter {
	return parameter{names: strings.Fields(names), kinds: kinds, syntax: syntax, about: about, read: read}
}

// note makes a row for what has no effect. skip passes over its arguments.
func note(kinds Kind, names, why string, skip func(*parser)) parameter {
	return parameter{names: strings.Fields(names), kinds: kinds, treatment: noted, about: why, read: skip}
}

func refuse(kinds Kind, names, why, instead string) parameter {
	return parameter{names: strings.Fields(names), kinds: kinds, treatment: refused, about: why, instead: instead}
}

// toggle makes a row for a pair of names, of which the first sets a field of Toggles and the second clears it.
func toggle(names, about string, field func(*Toggles) *bool) parameter {
	on := strings.Fields(names)[0]
	return obey(KindReplicat, names, "", about, func(p *parser) { *field(p.inForce()) = p.keyword == on })
}

func (row parameter) ends(e ending) parameter {
	row.ending = e
	return row
}

// The ways to pass over arguments.
var (
	noArguments func(*parser)
	oneValue    = (*parser).skipValue
	arguments   = (*parser).skipArguments
)

// section is the parameters of a file, or the options of one parameter.
type section struct {
	// parent is the parameter whose options these are, or empty.
	parent string
	rows   []parameter
	byName map[string][]*parameter
}

func newSection(parent string, rows ...[]parameter) *section {
	s := &section{parent: parent, rows: slices.Concat(rows...), byName: map[string][]*parameter{}}
	for i, row := range s.rows {
		for _, name := range row.names {
			s.byName[name] = append(s.byName[name], &s.rows[i])
		}
	}
	return s
}

// find returns a name's row for a kind; failing that, for any kind; or nil.
func (s *section) find(name string, kind Kind) *parameter {
	rows := s.byName[name]
	if len(rows) == 0 {
		return nil
	}
	return rows[max(0, slices.IndexFunc(rows, func(row *parameter) bool { return row.kinds&kind != 0 }))]
}

// names returns the names to suggest for a kind, or for any if it is 0.
func (s *section) names(kind Kind) []string {
	var names []string
	for _, row := range s.rows {
		if kind == 0 || row.kinds&kind != 0 {
			names = append(names, row.names...)
		}
	}
	return names
}

// grammar is the one table of all parameters.
type grammar struct {
	root                                 *section
	mapOptions, batchOptions, dbOptions  *section
	ddlOptions, tableOptions, logOptions *section
	kafkaOptions                         *section
	// options is every section but the root.
	options []*section
}

var theGrammar = sync.OnceValue(func() *grammar {
	g := &grammar{
		root: newSection("", commonParameters, replicatParameters, toggles, extractParameters, managerParameters,
			notedParameters, refusedParameters),
		mapOptions:   newSection("MAP", mapOptions, toggles),
		batchOptions: newSection("BATCHSQL", batchOptions),
		dbOptions:    newSection("DBOPTIONS", dbOptions),
		ddlOptions:   newSection("DDLOPTIONS", ddlOptions),
		tableOptions: newSection("TABLE", tableOptions),
		logOptions:   newSection("TRANLOGOPTIONS", logOptions),
		kafkaOptions: newSection("SOURCEKAFKA", kafkaOptions),
	}
	g.options = []*section{g.mapOptions, g.batchOptions, g.dbOptions, g.ddlOptions, g.tableOptions, g.logOptions, g.kafkaOptions}
	return g
})

func kindNames(kinds Kind) string {
	var names []string
	for i, name := range []string{"a Replicat", "an Extract", "the manager"} {
		if kinds&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return alternatives(names)
}
