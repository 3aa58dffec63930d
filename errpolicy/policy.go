package errpolicy

import (
	"slices"
	"time"
)

// Action is a rule's response to an error.
type Action uint8

// The actions of REPERROR, then the two that only cairn itself chooses.
const (
	Abend Action = iota
	Discard
	Ignore
	Exception
	RetryOp
	TransAbort
	TransDiscard
	TransException
	Suspend // leave the transaction to be tried again when the fault has passed
	Stop    // end in an ERROR state
)

var actionNames = [...]string{
	"ABEND", "DISCARD", "IGNORE", "EXCEPTION", "RETRYOP", "TRANSABORT", "TRANSDISCARD", "TRANSEXCEPTION",
	"SUSPEND", "STOP",
}

func (a Action) String() string { return actionNames[a] }

// Scope says which errors a rule is for.
type Scope uint8

// The scopes.
const (
	ByNumber   Scope = iota // the error with Rule.Number
	BySQLState              // the errors with Rule.SQLState
	Default                 // any error of ClassRecord
	Default2                // EXCEPTION was chosen, and the MAP has no exceptions map
	Procedure               // any error of ClassRecord in a procedure call
)

// Forever is the MaxRetries of a rule that gives none.
const Forever = -1

// Rule is one REPERROR clause.
type Rule struct {
	Scope    Scope
	Number   Number
	SQLState string
	Action   Action
	// MaxRetries limits RetryOp and TransAbort.
	MaxRetries int
	// Delay is the wait before each retry.
	Delay time.Duration
	// Origin is the rule's file and line, or empty for cairn's own default.
	Origin string
}

// The waits between retries of a deadlocked transaction.
const (
	firstBackoff = 100 * time.Millisecond
	maxBackoff   = time.Minute
)

// Wait returns how long to wait before a retry, the first being number 1, and
// whether the rule allows that retry.
func (r Rule) Wait(retry int) (time.Duration, bool) {
	if r.Origin == "" && r.Delay == 0 {
		return min(firstBackoff<<min(retry-1, 10), maxBackoff), true
	}
	return r.Delay, r.MaxRetries == Forever || retry <= r.MaxRetries
}

// Policy is the rules in force for one MAP: the root rules above it, in file
// order, then its own. Of two rules for one error the later decides.
type Policy []Rule

// Case is an error with the circumstances that rules depend on.
type Case struct {
	Code Code
	// Call says that the record is a procedure call.
	Call bool
	// HasExceptions says that the MAP has an exceptions map.
	HasExceptions bool
	// ResolvesConflicts says that the MAP has RESOLVECONFLICT. With an
	// exceptions map, its errors are then exceptions unless a rule covers them.
	ResolvesConflicts bool
}

// Decide returns the rule for an error. It never returns Exception for a MAP
// that has no exceptions map.
func (p Policy) Decide(c Case) Rule {
	rule := p.first(c)
	if rule.Action != Exception || c.HasExceptions {
		return rule
	}
	if backup, ok := p.find(Default2); ok && backup.Action != Exception {
		return backup
	}
	rule.Action = Abend
	return rule
}

func (p Policy) first(c Case) Rule {
	if c.Code.Class == ClassConnection {
		return Rule{Action: Suspend}
	}
	for _, r := range slices.Backward(p) {
		if r.Names(c.Code) && (!c.Call || r.Action != Exception && r.Action != TransException) {
			return r
		}
	}
	switch c.Code.Class {
	case ClassRecord:
		return p.forRecord(c)
	case ClassDeadlock:
		return Rule{Action: TransAbort, MaxRetries: Forever}
	case ClassBusy, ClassStorage:
		return Rule{Action: Suspend}
	case ClassCredentials, ClassSetup:
		return Rule{Action: Stop}
	default:
		return Rule{Action: Abend}
	}
}

func (p Policy) forRecord(c Case) Rule {
	scope := Default
	if c.Call {
		scope = Procedure
	}
	if r, ok := p.find(scope); ok {
		return r
	}
	if c.ResolvesConflicts && c.HasExceptions {
		return Rule{Action: Exception}
	}
	return Rule{Action: Abend}
}

func (p Policy) find(scope Scope) (Rule, bool) {
	for _, r := range slices.Backward(p) {
		if r.Scope == scope {
			return r, true
		}
	}
	return Rule{}, false
}

// Names says whether the rule names an error by its number or SQLSTATE.
func (r Rule) Names(c Code) bool {
	return r.Scope == ByNumber && r.Number == c.Number || r.Scope == BySQLState && r.SQLState == c.SQLState
}
