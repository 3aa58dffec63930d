package group

import (
	"context"
	"fmt"
	"slices"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/mapping"
)

// Discards is a Replicat's list of discards. It can be used whether the group runs or not.
type Discards struct {
	group    Group
	settings Settings
	target   apply.Target
	ledger   *apply.Ledger
}

// Discards connects to the group's target, and creates nothing there.
func (g Group) Discards(ctx context.Context) (*Discards, error) {
	s, err := g.Settings()
	if err != nil {
		return nil, setup(err)
	}
	if s.Kind() != Replicat {
		return nil, setup(fmt.Errorf("%s is an Extract, and only a Replicat has discards", g))
	}
	t, err := g.connect(ctx, s, apply.LedgerOptions{Existing: true})
	if err != nil {
		return nil, err
	}
	return &Discards{group: g, settings: s, target: t.target, ledger: t.ledger}, nil
}

// Close ends the connection.
func (d *Discards) Close() error { return d.ledger.Close() }

// List returns the selected discards, by ID.
func (d *Discards) List(ctx context.Context, s apply.Selection) ([]*apply.StoredDiscard, error) {
	all, err := d.ledger.Discards(ctx)
	if err != nil {
		return nil, err
	}
	return s.Pick(all)
}

// Drop deletes the selected discards, and leaves a note of that in the trace.
func (d *Discards) Drop(ctx context.Context, s apply.Selection) ([]*apply.StoredDiscard, error) {
	entries, err := d.List(ctx, s)
	if err != nil || len(entries) == 0 {
		return nil, err
	}
	if err := d.ledger.Drop(ctx, entries); err != nil {
		return nil, err
	}
	return entries, d.trace(ctx, "DROPPED", entries)
}

// Replay applies discards through the MAPs of the parameter file as it is now.
// The caller sets the selection and the options in cfg.
func (d *Discards) Replay(ctx context.Context, cfg apply.ReplayConfig) ([]*apply.ReplayResult, error) {
	mapper, err := mapping.New(d.settings.File.Replicat, d.group.MappingOptions(d.settings))
	if err != nil {
		return nil, setup(err)
	}
	cfg.Target = withSessionSQL(d.target, d.settings.File.Replicat.SQL)
	cfg.Trail, cfg.Mapper, cfg.Ledger = d.settings.Trail().Open, mapper, d.ledger
	results, err := apply.Replay(ctx, cfg)
	var left []*apply.StoredDiscard
	for _, r := range results {
		if slices.Contains([]apply.Fate{apply.Replayed, apply.FilteredOut}, r.Fate) {
			left = append(left, r.Entry)
		}
	}
	if err != nil || cfg.DryRun || len(left) == 0 {
		return results, err
	}
	return results, d.trace(ctx, "REPLAYED", left)
}

func (d *Discards) trace(ctx context.Context, what string, entries []*apply.StoredDiscard) error {
	message := fmt.Sprintf("%d, with ids from %d to %d", len(entries), entries[0].ID, entries[len(entries)-1].ID)
	return d.ledger.Trace(ctx, apply.TraceEvent{Status: "DISCARDS", Substatus: what, Message: message})
}
