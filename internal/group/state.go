package group

import (
	"fmt"
	"time"
)

// State says what a group is doing.
type State string

// The states.
const (
	Starting  State = "STARTING"
	Running   State = "RUNNING"
	Suspended State = "SUSPENDED" // a passing fault holds it up, and it keeps trying
	Standby   State = "STANDBY"   // another process owns the group
	Stopped   State = "STOPPED"   // on request, at the end of its work, or never started
	Abended   State = "ABENDED"   // an error that no rule covers ended it
	Aborted   State = "ABORTED"   // its process vanished
	InError   State = "ERROR"     // its settings or its login are wrong, so trying again is futile
	Broken    State = "BROKEN"    // it failed so often that its supervisor gave up
)

// Active reports whether a process serves a group in this state.
func (s State) Active() bool { return s == Starting || s == Running || s == Suspended || s == Standby }

// Faulty reports whether a fault keeps a group in this state from its work.
func (s State) Faulty() bool {
	return s == Suspended || s == Abended || s == Aborted || s == InError || s == Broken
}

// Substate narrows down a State. It is empty for a state that has none.
type Substate string

// The substates of Running, then of Suspended, then of InError.
const (
	Idle       Substate = "IDLE"
	Processing Substate = "PROCESSING"

	Disconnected Substate = "DISCONNECTED"
	Storage      Substate = "STORAGE"
	Logger       Substate = "LOGGER" // the trail cannot be read
	Busy         Substate = "BUSY"   // the database timed out on a lock, or lacks memory

	Misconfigured    Substate = "MISCONFIGURED"
	PasswordRequired Substate = "PASSWORD-REQUIRED"
)

// Condition is a state, with what the group waits for or why it ended.
type Condition struct {
	State    State    `json:"status"`
	Substate Substate `json:"substatus"`
	Message  string   `json:"message"`
}

// Conditions lists every pair of state and substate that a group can be in.
var Conditions = []Condition{
	{State: Starting},
	{State: Running, Substate: Idle},
	{State: Running, Substate: Processing},
	{State: Suspended, Substate: Disconnected},
	{State: Suspended, Substate: Storage},
	{State: Suspended, Substate: Logger},
	{State: Suspended, Substate: Busy},
	{State: Standby},
	{State: Stopped},
	{State: Abended},
	{State: Aborted},
	{State: InError, Substate: Misconfigured},
	{State: InError, Substate: PasswordRequired},
	{State: Broken},
}

// Label returns the state and substate, as in SUSPENDED/LOGGER.
func (c Condition) Label() string {
	if c.Substate == "" {
		return string(c.State)
	}
	return string(c.State) + "/" + string(c.Substate)
}

// Life is the state machine of a group. It does no I/O, and reads no clock.
type Life struct {
	Condition
	// Active and Error are the state's flags.
	Active bool `json:"active"`
	Error  bool `json:"error"`
	// Since is when the group entered its state. It is zero if the group has never run.
	Since time.Time `json:"since,omitzero"`
	// Started is when its last process began.
	Started time.Time `json:"started,omitzero"`
	// Failures counts the runs in a row that were abended or aborted.
	Failures int `json:"failures"`
}

// enter returns the life that follows when a group comes into a condition.
func (l Life) enter(c Condition, now time.Time) Life {
	if c.State != l.State || l.Since.IsZero() {
		l.Since = now
	}
	switch {
	case c.State == Stopped, l.State == Broken && c.State != Broken:
		l.Failures = 0
	case l.Active && (c.State == Abended || c.State == Aborted):
		l.Failures++
	}
	if !l.Active && c.State.Active() {
		l.Started = now
	}
	l.Condition, l.Active, l.Error = c, c.State.Active(), c.State.Faulty()
	return l
}

// vanish returns the life of a group that has no process, and was last heard of at the given time.
func (l Life) vanish(pid int, last time.Time) Life {
	if !l.Active {
		return l
	}
	return l.enter(Condition{State: Aborted, Message: fmt.Sprintf(
		"process %d vanished while the group was %s; what it had not committed was rolled back, so it is safe to start again",
		pid, l.Label())}, last)
}
