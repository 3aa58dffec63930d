package group

import (
	"context"
	"errors"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/capture/postgres"
	"github.com/cairn-cdc/cairn/trail"
)

// Remote is what a group's database says about it, whichever host runs it.
type Remote struct {
	// Unknown says why there is no answer.
	Unknown string `json:"unknown,omitempty"`
	// State is a Replicat's row in cairn_state, or that of an Extract's slot.
	State    string         `json:"status,omitempty"`
	Position trail.Position `json:"position,omitzero"`
	Host     string         `json:"host,omitempty"`
	PID      int            `json:"pid,omitempty"`
	Updated  time.Time      `json:"updated,omitzero"`
	Stale    bool           `json:"stale"`

	Slot          string `json:"slot,omitempty"`
	RetainedBytes int64  `json:"retained_wal_bytes,omitempty"`
}

// Remote asks the group's database, and changes nothing there.
func (g Group) Remote(ctx context.Context) Remote {
	ctx, cancel := context.WithTimeout(ctx, replyPatience)
	defer cancel()
	var r Remote
	s, err := g.Settings()
	if err == nil && s.Kind() == Extract {
		r, err = g.slot(ctx, s)
	} else if err == nil {
		r, err = g.published(ctx, s)
	}
	if err != nil {
		return Remote{Unknown: err.Error()}
	}
	return r
}

func (g Group) slot(ctx context.Context, s Settings) (Remote, error) {
	if s.File.Extract.Kafka != nil {
		return Remote{State: "not used with Kafka"}, nil
	}
	cfg, err := g.Source(s)
	if err != nil {
		return Remote{}, err
	}
	slot, err := postgres.Inspect(ctx, cfg)
	r := Remote{Slot: slot.Name, RetainedBytes: slot.Held, State: "not in use"}
	switch {
	case !slot.Exists:
		r.State = "absent"
	case slot.Lost:
		r.State = "lost"
	case slot.Active:
		r.State = "in use"
	}
	return r, err
}

func (g Group) published(ctx context.Context, s Settings) (Remote, error) {
	t, err := g.connect(ctx, s, apply.LedgerOptions{Existing: true})
	if err != nil {
		return Remote{}, err
	}
	defer t.ledger.Close()
	c, err := t.ledger.Checkpoint(ctx)
	if err != nil {
		return Remote{}, err
	}
	state, err := t.ledger.State(ctx)
	if err != nil && !errors.Is(err, apply.ErrNoCheckpoint) {
		return Remote{}, err
	}
	return Remote{
		State: Condition{State: State(state.Status), Substate: Substate(state.Substatus)}.Label(), Position: c.Position,
		Host: state.Owner.Host, PID: state.Owner.PID, Updated: state.Updated,
		Stale: state.Active && time.Since(state.Updated) > staleAfter,
	}, nil
}
