package apply

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/cairn-cdc/cairn/trail"
)

// The columns of cairn_state.
const (
	stateEpoch = iota + 1
	stateToken
	stateHost
	statePID
	stateClaimed
	stateBeats
	stateStatus
	stateSubstatus
	stateActive
	stateError
	stateMessage
	stateUpdated
	stateWidth
)

var stateColumns = [stateWidth]trail.Column{
	ledgerGroup:    ledgerGroupColumn,
	stateEpoch:     ledgerNumberColumn("epoch"),
	stateToken:     ledgerTextColumn("owner_token", ledgerWordSize),
	stateHost:      ledgerTextColumn("host", ledgerLineSize),
	statePID:       ledgerNumberColumn("pid"),
	stateClaimed:   ledgerNumberColumn("holds_lock"),
	stateBeats:     ledgerNumberColumn("beats"),
	stateStatus:    ledgerTextColumn("status", ledgerWordSize),
	stateSubstatus: ledgerTextColumn("substatus", ledgerWordSize),
	stateActive:    ledgerNumberColumn("active"),
	stateError:     ledgerNumberColumn("error"),
	stateMessage:   ledgerTextColumn("message", ledgerLineSize),
	stateUpdated:   ledgerTimeColumn("updated_at"),
}

// Owner is a process that has, or had, a group.
type Owner struct {
	Host string
	PID  int
	// Token tells the process from any other. It is empty once the group is released.
	Token string
}

// NewOwner returns an identity for this process. A process that keeps it across
// reconnections gets its own group back without waiting for the lease.
func NewOwner() Owner {
	host, _ := os.Hostname() // only people read it
	return Owner{Host: host, PID: os.Getpid(), Token: rand.Text()}
}

func (o Owner) String() string { return fmt.Sprintf("process %d on %s", o.PID, o.Host) }

// GroupState is what an owner publishes in cairn_state.
type GroupState struct {
	Status, Substatus, Message string
	Active, Error              bool
}

// PublishedState is a group's row in cairn_state.
type PublishedState struct {
	GroupState
	Owner Owner
	// Updated is the last heartbeat, by the owner's clock.
	Updated time.Time

	epoch, beats int64
	// claimed says that the owner held the group's lock, so that a free lock proves it gone.
	claimed bool
}

// State returns what the group's owner, on any host, last published, or ErrNoCheckpoint.
func (l *Ledger) State(ctx context.Context) (PublishedState, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.readState(ctx)
}

func (l *Ledger) readState(ctx context.Context) (PublishedState, error) {
	found, err := ledgerFetch(ctx, l.conn, l.lookup(l.states, stateWidth))
	if err != nil {
		return PublishedState{}, err
	}
	p := ledgerParser{table: l.states, row: found}
	s := PublishedState{
		Status: p.text(stateStatus), Substatus: p.text(stateSubstatus), Message: p.text(stateMessage),
		Active: p.flag(stateActive), Error: p.flag(stateError),
		Owner:   Owner{Host: p.text(stateHost), PID: int(p.number(statePID)), Token: p.text(stateToken)},
		Updated: p.time(stateUpdated),
		epoch:   p.number(stateEpoch), beats: p.number(stateBeats), claimed: p.flag(stateClaimed),
	}
	return s, p.err
}

func (l *Ledger) stateRow(s PublishedState) trail.Row {
	return trail.Row{
		ledgerGroup:    l.group,
		stateEpoch:     ledgerNumber(s.epoch),
		stateToken:     ledgerText(s.Owner.Token),
		stateHost:      ledgerLine(s.Owner.Host),
		statePID:       ledgerNumber(int64(s.Owner.PID)),
		stateClaimed:   ledgerFlag(s.claimed),
		stateBeats:     ledgerNumber(s.beats),
		stateStatus:    ledgerText(s.Status),
		stateSubstatus: ledgerText(s.Substatus),
		stateActive:    ledgerFlag(s.Active),
		stateError:     ledgerFlag(s.Error),
		stateMessage:   ledgerLine(s.Message),
		stateUpdated:   ledgerTime(time.Now()),
	}
}

// replaceState returns the update from one state to the next, provided that nobody has written another.
func (l *Ledger) replaceState(from, to PublishedState, guard ...int) Statement {
	return Statement{
		Verb: Update, Table: l.states, Set: ledgerSpan(stateEpoch, stateWidth),
		Match: ledgerByGroup.Match, Guard: append(guard, stateEpoch, stateToken), Unique: true,
		Rows: []Write{{Old: l.stateRow(from), New: l.stateRow(to)}},
	}
}

// Beat publishes the owner's state and renews its lease. The owner calls it
// every BeatInterval, and gets ErrFenced once it has lost the group.
func (l *Ledger) Beat(ctx context.Context, s GroupState) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	// The last owner's session may have outlived the takeover by a moment.
	if err := l.claim(ctx); err != nil {
		return err
	}
	return l.publish(ctx, s, l.owner)
}

// Release publishes a final state and gives the group up, so that the next owner need not wait.
func (l *Ledger) Release(ctx context.Context, s GroupState) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.publish(ctx, s, Owner{Host: l.owner.Host, PID: l.owner.PID}); err != nil {
		return err
	}
	l.epoch = 0
	return nil
}

func (l *Ledger) publish(ctx context.Context, s GroupState, owner Owner) error {
	if l.epoch == 0 {
		return ErrFenced
	}
	l.beats++
	from := PublishedState{Owner: l.owner, epoch: l.epoch}
	to := PublishedState{GroupState: s, Owner: owner, epoch: l.epoch, beats: l.beats, claimed: l.claimed}
	err := l.commit(ctx, l.replaceState(from, to))
	if errors.Is(err, ErrMismatch) {
		return ErrFenced
	}
	return err
}
