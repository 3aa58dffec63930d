package apply

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

const (
	// BeatInterval is how often an owner must call Beat.
	BeatInterval = 2 * time.Second
	// DefaultLease is how long an owner may give no sign of life and still keep its group.
	DefaultLease = 15 * time.Second

	leasePoll = 250 * time.Millisecond
)

// AcquireOptions say who wants the group.
type AcquireOptions struct {
	// Owner is the caller; the zero value stands for a NewOwner.
	Owner Owner
	// Trail is the identity of the caller's trail, or empty if that has no file yet.
	Trail trail.ID
	// Lease is DefaultLease if zero.
	Lease time.Duration
	// Waiting, if set, is called again and again while another process has the group.
	Waiting func(other PublishedState)
}

// OwnedError says that a group cannot be moved or deleted, because it is running.
type OwnedError struct{ Owner Owner }

func (e *OwnedError) Error() string {
	return fmt.Sprintf("the group is running, as %s; stop it first", e.Owner)
}

// Acquire waits until the group is free, takes it, and returns its checkpoint,
// which for a new group is the start of the trail. A group is free once it has
// been released, its owner's session has gone, or its owner has given no sign of
// life for the lease. Whatever an earlier owner had in flight is either in the
// returned checkpoint or can never commit. If the checkpoint belongs to another
// trail, the error has ClassSetup and the owner is left alone.
func (l *Ledger) Acquire(ctx context.Context, o AcquireOptions) (Checkpoint, error) {
	t := takeover{
		ledger: l, owner: o.Owner, lease: cmp.Or(o.Lease, DefaultLease),
		state:   GroupState{Status: "STARTING", Active: true},
		waiting: o.Waiting,
		change: func(c Checkpoint) (Checkpoint, error) {
			if c.Trail != "" && o.Trail != "" && c.Trail != o.Trail {
				return c, Setupf("group %[1]s has a checkpoint in this target for another trail (%[2]s, not %[3]s); "+
					"if that is an unrelated group, rename this one; if the trail was made anew, "+
					"adopt it with: cairn alter %[1]s --trail PREFIX", l.group.Text, c.Trail, o.Trail)
			}
			c.Trail = cmp.Or(c.Trail, o.Trail)
			return c, nil
		},
	}
	if t.owner.Token == "" {
		t.owner = NewOwner()
	}
	return t.run(ctx)
}

// Move puts a stopped group at a position, and returns its new checkpoint. The
// applied CSN stays, so that duplicates are filtered after the move, unless
// id names another trail, whose CSNs may start anew. An empty id keeps the trail.
// A running group gives an *OwnedError; one whose owner is silent is waited out.
func (l *Ledger) Move(ctx context.Context, id trail.ID, to trail.Position) (Checkpoint, error) {
	c, err := l.seize(ctx, func(c Checkpoint) (Checkpoint, error) {
		if id != "" && c.Trail != "" && id != c.Trail {
			c = Checkpoint{Epoch: c.Epoch, LastDiscard: c.LastDiscard}
		}
		// Also ahead there can be duplicates: Extract writes again what a cut file has lost.
		c.Rewound = c.CSN != ""
		c.Trail, c.Position = cmp.Or(id, c.Trail), to
		return c, nil
	})
	if err != nil {
		return c, err
	}
	return c, l.Release(ctx, ledgerStopped)
}

// Delete removes all of a stopped group's rows, and returns how many of them
// were discards. A running group gives an *OwnedError.
func (l *Ledger) Delete(ctx context.Context) (discards int, err error) {
	if l.checkpoints == nil {
		return 0, nil
	}
	if _, err := l.seize(ctx, func(c Checkpoint) (Checkpoint, error) { return c, nil }); err != nil {
		return 0, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	doomed, errDiscards := l.ids(ctx, l.discards)
	traceIDs, errTraces := l.ids(ctx, l.traces)
	if err := cmp.Or(errDiscards, errTraces); err != nil {
		return 0, err
	}
	own := []Write{{Old: trail.Row{ledgerGroup: l.group, checkpointEpoch: ledgerNumber(l.epoch)}}}
	fence := Where{Match: ledgerByGroup.Match, Guard: []int{checkpointEpoch}, Unique: true}
	statements := append(append(l.remove(l.discards, doomed), l.remove(l.traces, traceIDs)...),
		Statement{Verb: Delete, Table: l.checkpoints, Where: fence, Rows: own},
		Statement{Verb: Delete, Table: l.states, Where: ledgerByGroup, Rows: own})
	l.epoch = 0
	if err := l.commit(ctx, statements...); err != nil {
		return 0, fmt.Errorf("delete the group's rows: %w", err)
	}
	return len(doomed), nil
}

var ledgerStopped = GroupState{Status: "STOPPED"}

// seize takes a group that is not running, to change its checkpoint.
func (l *Ledger) seize(ctx context.Context, change func(Checkpoint) (Checkpoint, error)) (Checkpoint, error) {
	t := takeover{ledger: l, owner: NewOwner(), lease: DefaultLease, state: ledgerStopped, change: change, yields: true}
	return t.run(ctx)
}

// claim takes the group's lock if it is free. The caller holds mu.
func (l *Ledger) claim(ctx context.Context) (err error) {
	if !l.claimed {
		l.claimed, err = l.conn.Claim(ctx)
	}
	return err
}

// takeover is one process's wait for a group.
type takeover struct {
	ledger *Ledger
	owner  Owner
	lease  time.Duration
	state  GroupState
	// change makes the new owner's checkpoint from the stored one, or refuses it.
	change  func(Checkpoint) (Checkpoint, error)
	waiting func(PublishedState)
	// yields gives up as soon as the owner shows a sign of life.
	yields bool

	// other is the state last read, sign what it showed, and since when, on this process's own clock.
	other PublishedState
	sign  lifeSign
	since time.Time
}

// lifeSign changes as long as an owner lives. The position is part of it since,
// where writers take turns, a busy owner's commits can crowd out its heartbeat.
type lifeSign struct {
	epoch, beats int64
	position     trail.Position
}

var errNotFree = errors.New("the group has an owner")

func (t *takeover) run(ctx context.Context) (Checkpoint, error) {
	if t.ledger.checkpoints == nil {
		return Checkpoint{}, ErrNoCheckpoint
	}
	for {
		c, err := t.try(ctx)
		switch class := ClassOf(err); {
		case errors.Is(err, errNotFree), class == errpolicy.ClassBusy, class == errpolicy.ClassDeadlock:
			if t.waiting != nil && t.other.Owner.Token != "" {
				t.waiting(t.other)
			}
		case errors.Is(err, ErrMismatch), ledgerIs(err, errpolicy.DuplicateKey):
			// Another process was quicker; look again.
		default:
			return c, err
		}
		select {
		case <-ctx.Done():
			return Checkpoint{}, ctx.Err()
		case <-time.After(min(leasePoll, t.lease/4)):
		}
	}
}

// try takes the group if it is free.
func (t *takeover) try(ctx context.Context) (Checkpoint, error) {
	l := t.ledger
	l.mu.Lock()
	defer l.mu.Unlock()
	at, err := l.readProgress(ctx, l.conn)
	seen := at.Checkpoint
	if err != nil && !errors.Is(err, ErrNoCheckpoint) {
		return seen, err
	}
	if _, err := t.change(seen); err != nil {
		return seen, err
	}
	if t.other, err = l.readState(ctx); err != nil && !errors.Is(err, ErrNoCheckpoint) {
		return seen, err
	}
	if err := l.claim(ctx); err != nil {
		return seen, err
	}
	if t.other.Owner.Token != "" {
		if err := t.depose(ctx, seen.Position); err != nil {
			return seen, err
		}
	}
	return t.take(ctx)
}

// depose ends the sessions of an owner that never released the group, if that owner is gone or silent.
func (t *takeover) depose(ctx context.Context, at trail.Position) error {
	if sign := (lifeSign{t.other.epoch, t.other.beats, at}); sign != t.sign {
		if t.yields && !t.since.IsZero() {
			return &OwnedError{Owner: t.other.Owner}
		}
		t.sign, t.since = sign, time.Now()
	}
	if !t.ownerGone() && time.Since(t.since) < t.lease {
		return errNotFree
	}
	if err := t.ledger.conn.Evict(ctx); err != nil {
		return fmt.Errorf("end the sessions of %s: %w", t.other.Owner, err)
	}
	return t.ledger.claim(ctx)
}

// ownerGone reports whether the recorded owner is this very process, or has provably lost its session.
func (t *takeover) ownerGone() bool {
	return t.other.Owner.Token == t.owner.Token || t.other.claimed && t.ledger.claimed
}

// take raises the epoch, provided that the state is still the one that was judged free.
func (t *takeover) take(ctx context.Context) (next Checkpoint, err error) {
	l := t.ledger
	err = l.transact(ctx, func() error {
		at, err := l.lockProgress(ctx, l.conn)
		stored, isNew := at.Checkpoint, errors.Is(err, ErrNoCheckpoint)
		if err != nil && !isNew {
			return err
		}
		if t.other.Owner.Token != "" && !t.ownerGone() && stored.Position != t.sign.position {
			return errNotFree // it was silent because it was in a long transaction
		}
		if next, err = t.change(stored); err != nil {
			return err
		}
		next.Epoch = max(stored.Epoch, t.other.epoch) + 1
		state := PublishedState{GroupState: t.state, Owner: t.owner, epoch: next.Epoch, claimed: l.claimed}
		statements := []Statement{l.rewrite(stored, next), l.replaceState(t.other, state, stateBeats)}
		if isNew {
			statements[0] = ledgerInsert(l.checkpoints, l.checkpointRow(next))
		}
		if t.other.epoch == 0 {
			statements[1] = ledgerInsert(l.states, l.stateRow(state))
		}
		_, err = l.conn.Write(ctx, statements)
		return err
	})
	if err == nil {
		l.owner, l.epoch, l.beats = t.owner, next.Epoch, 0
	}
	return next, err
}
