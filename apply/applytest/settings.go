package applytest

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/errpolicy"
)

// settings are a random parameter file.
type settings struct {
	root   rules
	routes []*route
}

// rules are REPERROR's actions, by error.
type rules map[errpolicy.Number]errpolicy.Action

const (
	anyError      errpolicy.Number = -1
	secondDefault errpolicy.Number = -2
	// raised is the error of a filter with RAISEERROR.
	raised errpolicy.Number = 9001
	// filterLimit is what n must be below to pass a filter.
	filterLimit = 8
)

// route is one MAP.
type route struct {
	source, target                      *shape
	handle, insertMissing, overrideDups bool
	filter, raise, exceptions           bool
	rules                               rules
	// resolve has each conflict's resolution, if any. It is nil without COMPARECOLS.
	resolve []string
}

var (
	ruledErrors = []errpolicy.Number{
		anyError, errpolicy.DuplicateKey, errpolicy.RowMissing, errpolicy.CheckViolated, errpolicy.NullInserted,
		errpolicy.UpdatedToNull, errpolicy.ValueTooLong, errpolicy.ParentMissing, errpolicy.ChildrenExist, raised,
	}
	conflictNames = []string{"INSERTROWEXISTS", "UPDATEROWEXISTS", "UPDATEROWMISSING", "DELETEROWEXISTS", "DELETEROWMISSING"}
	// resolutions are ordered so that each conflict allows the first so many.
	resolutions = []string{
		"", "IGNORE", "DISCARD", "OVERWRITE", "USEMAX (n)", "USEMAXEQ (n)", "USEMIN (n)", "USEMINEQ (n)", "USEDELTA",
	}
	allowedResolutions = []int{8, 9, 4, 4, 3}
)

func randomSettings(d dice) settings {
	actions := []errpolicy.Action{errpolicy.Discard, errpolicy.Ignore, errpolicy.Exception}
	if d.oneIn(2) {
		actions = append(actions, pick(d, errpolicy.TransDiscard, errpolicy.TransDiscard, errpolicy.TransException))
	}
	if d.oneIn(3) {
		actions = append(actions, pick(d, errpolicy.Abend, errpolicy.RetryOp, errpolicy.TransAbort))
	}
	some := func(rarity int) rules {
		r := rules{}
		for _, n := range ruledErrors {
			if d.oneIn(rarity) {
				r[n] = pick(d, actions...)
			}
		}
		return r
	}
	s := settings{root: some(3)}
	if !d.oneIn(5) {
		s.root[anyError], s.root[secondDefault] = pick(d, actions...), pick(d, errpolicy.Discard, errpolicy.Ignore, errpolicy.Abend)
	}
	allExcept := d.oneIn(2)
	for _, t := range []*shape{parent, child, item, pair, word, twin, heap, stock} {
		r := &route{source: t, target: t, rules: some(12), exceptions: allExcept || d.oneIn(2)}
		if t == stock {
			for _, n := range allowedResolutions {
				r.resolve = append(r.resolve, resolutions[d.IntN(n)])
			}
		} else {
			r.handle, r.insertMissing, r.overrideDups = d.oneIn(3), d.oneIn(4), d.oneIn(5)
		}
		if t == twin {
			r.source, r.filter, r.raise = word, !d.oneIn(3), d.oneIn(3)
		}
		s.routes = append(s.routes, r)
	}
	return s
}

func (s settings) params() string {
	lines := s.root.clauses()
	for _, r := range s.routes {
		lines = append(lines, r.String())
	}
	return strings.Join(lines, "\n")
}

func (r *route) String() string {
	switches := fmt.Sprintf("%sHANDLECOLLISIONS\n%sINSERTMISSINGUPDATES\n%sOVERRIDEDUPS\n",
		either(r.handle, "", "NO"), either(r.insertMissing, "", "NO"), either(r.overrideDups, "", "NO"))
	options := append([]string{"MAP src." + r.source.name, "TARGET tgt." + r.target.name}, r.rules.clauses()...)
	if r.filter {
		raise := either(r.raise, fmt.Sprintf(", RAISEERROR %d", raised), "")
		options = append(options, fmt.Sprintf("FILTER (n < %d%s)", filterLimit, raise))
	}
	if r.exceptions {
		options = append(options, "MAPEXCEPTION (TARGET tgt.failed, INSERTALLRECORDS, COLMAP (csn = @GETENV('TRANSACTION', 'CSN'), "+
			"origin = '"+r.target.name+"', err = @GETENV('LASTERR', 'DBERRNUM')))")
	}
	if r.resolve != nil {
		options = append(options, "COMPARECOLS (ON UPDATE ALL, ON DELETE ALL)")
	}
	for conflict, method := range r.resolve {
		if method != "" {
			options = append(options, resolveClause(conflictNames[conflict], method))
		}
	}
	return switches + strings.Join(options, ", ") + ";"
}

// resolveClause gives USEDELTA column n, and overwrites the rest.
func resolveClause(conflict, method string) string {
	if method == "USEDELTA" {
		return "RESOLVECONFLICT (" + conflict + ", (delta, USEDELTA, COLS (n)), (DEFAULT, OVERWRITE))"
	}
	return "RESOLVECONFLICT (" + conflict + ", (DEFAULT, " + method + "))"
}

func (r rules) clauses() (clauses []string) {
	for _, n := range slices.Sorted(maps.Keys(r)) {
		name := either(n == anyError, "DEFAULT", either(n == secondDefault, "DEFAULT2", fmt.Sprint(int(n))))
		limit := map[errpolicy.Action]string{
			errpolicy.RetryOp: " MAXRETRIES 1, RETRYDELAY 0", errpolicy.TransAbort: ", MAXRETRIES 1, DELAYCSECS 1",
		}
		clauses = append(clauses, fmt.Sprintf("REPERROR (%s, %s%s)", name, r[n], limit[r[n]]))
	}
	return clauses
}
