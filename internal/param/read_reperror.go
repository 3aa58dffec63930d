package param

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/cairn-cdc/cairn/errpolicy"
)

const (
	// defaultDelay is that of both RETRYDELAY and TRANSABORT.
	defaultDelay = time.Minute
	// rootDelay stands for RETRYDELAY until the whole file has been read.
	rootDelay time.Duration = -1
)

// actionNames is in the order of errpolicy.Action.
var actionNames = []string{"ABEND", "DISCARD", "IGNORE", "EXCEPTION", "RETRYOP", "TRANSABORT", "TRANSDISCARD", "TRANSEXCEPTION"}

// plainActions are those that a procedure call or a DDL change can take.
var plainActions = actionNames[:errpolicy.Exception]

// repError reads REPERROR, at the root or in a MAP.
func (p *parser) repError() {
	policy := &p.policy
	if p.mapping != nil {
		policy = &p.mapping.Policy
	}
	p.optionalParens(func() {
		if p.accept("RESET") {
			*policy, p.rulesFrom = nil, 0
			return
		}
		p.addRule(policy, p.rule())
		if p.commas(); p.word() == "PROCEDURE" {
			p.addRule(policy, p.rule())
		}
	})
	p.char('.')
}

func (p *parser) rule() errpolicy.Rule {
	r := p.errorSpec("DEFAULT", "DEFAULT2", "PROCEDURE", "RESET")
	r.Origin, r.MaxRetries = p.keywordAt.Origin(), errpolicy.Forever
	if r.Scope == errpolicy.Procedure {
		if p.more() {
			r.Action = pick[errpolicy.Action](p, plainActions...)
		}
		return r
	}
	r.Action = pick[errpolicy.Action](p, actionNames...)
	switch r.Action {
	case errpolicy.RetryOp:
		r.MaxRetries, r.Delay = p.retryOptions(rootDelay)
	case errpolicy.TransAbort:
		r.MaxRetries, r.Delay = p.retryOptions(defaultDelay)
	}
	p.commas()
	switch second := slices.Index(actionNames, p.word()); {
	case second >= 0 && exclusive(r.Action, errpolicy.Action(second)):
		p.fail(mutuallyExclusive, "keep one of them")
	case second >= 0:
		p.fail("a rule has one action", "keep one of them; RETRYOP and TRANSABORT abend once their retries are spent")
	case p.word() == "MAXRETRIES":
		p.fail(fmt.Sprintf("MAXRETRIES does not go with %s", r.Action), "it is an option of RETRYOP and TRANSABORT")
	case r.Scope == errpolicy.Default2 && r.Action == errpolicy.Exception:
		p.note(p.keywordAt, "DEFAULT2 is for a MAP with no exceptions map, so EXCEPTION there abends")
	}
	return r
}

var scopes = map[string]errpolicy.Scope{
	"DEFAULT": errpolicy.Default, "DEFAULT2": errpolicy.Default2, "PROCEDURE": errpolicy.Procedure,
}

// errorSpec reads which errors a rule is for: one of some keywords, or what errpolicy.ParseSpec takes.
func (p *parser) errorSpec(keywords ...string) errpolicy.Rule {
	at, word := p.here(), p.word()
	if scope, ok := scopes[word]; ok && p.accept(keywords...) {
		return errpolicy.Rule{Scope: scope}
	}
	p.char('+')
	text := p.text("DEFAULT, or an error's number or name", wildName)
	if word == "SQLSTATE" {
		text += " " + p.value("a SQLSTATE of five characters")
	}
	r, err := errpolicy.ParseSpec(text)
	if err != nil {
		for _, e := range errpolicy.Known {
			keywords = append(keywords, e.Name)
		}
		p.failAt(at, err.Error(), Suggest(text, keywords))
	}
	isState := func(e errpolicy.Entry) bool { return e.SQLState == text && strconv.Itoa(int(r.Number)) == text }
	if r.Number.Name() == "" && slices.ContainsFunc(errpolicy.Known, isState) {
		p.note(at, fmt.Sprintf("%s is read as an Oracle error number; for PostgreSQL's code write SQLSTATE '%[1]s'", text))
	}
	return r
}

// retryOptions reads MAXRETRIES and a delay, in either order.
func (p *parser) retryOptions(delay time.Duration) (int, time.Duration) {
	retries, delays := errpolicy.Forever, 0
	for {
		switch {
		case p.accept("MAXRETRIES"):
			retries = p.count(0)
		case p.accept("DELAYSECS", "RETRYDELAY"):
			delay, delays = p.times(time.Second), delays+1
		case p.accept("DELAYCSECS"):
			delay, delays = p.times(unitOf("CSECS")), delays+1
		default:
			return retries, delay
		}
		if delays > 1 {
			p.fail("a rule has one delay", "keep one of them")
		}
	}
}

const mutuallyExclusive = "TRANSDISCARD and TRANSEXCEPTION are mutually exclusive for one error"

func exclusive(a, b errpolicy.Action) bool {
	return min(a, b) == errpolicy.TransDiscard && max(a, b) == errpolicy.TransException
}

func sameError(a, b errpolicy.Rule) bool {
	return a.Scope == b.Scope && a.Number == b.Number && a.SQLState == b.SQLState ||
		a.Scope == errpolicy.ByNumber && b.Names(a.Number.Code()) ||
		b.Scope == errpolicy.ByNumber && a.Names(b.Number.Code())
}

// addRule adds to a policy. A MAP's rule may override a root rule, and so may
// a root rule once a MAP has used the old one; only rules that stand together
// can contradict each other.
func (p *parser) addRule(policy *errpolicy.Policy, r errpolicy.Rule) {
	if len(*policy) >= maxRules {
		p.giveUp(p.keywordAt, fmt.Sprintf("more than %d REPERROR rules are in force", maxRules), "")
	}
	for _, other := range (*policy)[p.rulesFrom:] {
		if exclusive(r.Action, other.Action) && sameError(r, other) {
			p.report(p.keywordAt, fmt.Sprintf("%s, and %s has %s", mutuallyExclusive, other.Origin, other.Action), "keep one of them")
			return
		}
	}
	*policy = append(*policy, r)
}

// resolveDelays gives RETRYDELAY, wherever it stands, to the retries that have no delay of their own.
func (p *parser) resolveDelays() {
	delay := defaultDelay
	if p.retryDelay.Given() {
		delay = p.retryDelay.Value
	}
	resolve := func(d *time.Duration) {
		if *d == rootDelay {
			*d = delay
		}
	}
	r := &p.replicat
	policies := []errpolicy.Policy{r.Policy}
	for _, m := range slices.Concat(r.Maps, r.Procedures) {
		policies = append(policies, m.Policy, cmp.Or(m.Exceptions, m).Policy)
	}
	for _, policy := range policies {
		for i := range policy {
			resolve(&policy[i].Delay)
		}
	}
	for i := range r.DDL.Errors {
		resolve(&r.DDL.Errors[i].Delay)
	}
}
