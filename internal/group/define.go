package group

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/capture/postgres"
	"github.com/cairn-cdc/cairn/internal/statefile"
	"github.com/cairn-cdc/cairn/trail"
)

// Addition is what "cairn add" says about a group.
type Addition struct {
	Kind        Kind
	Description string
	Change
}

// Add registers a group. It needs neither its parameter file nor a database yet.
func (g Group) Add(a Addition) error {
	if a.Kind == Extract && (a.To.At != nil || !a.To.Begin.IsZero()) {
		return setup(errExtractMove)
	}
	return g.amend(func(status *Status) error {
		if _, err := os.Stat(g.definitionPath()); err == nil {
			return fmt.Errorf("%s already exists; use 'cairn alter' or 'cairn delete'", g)
		}
		if a.To != (Point{}) && a.Kind == Replicat && !status.Checkpointed.IsZero() {
			return fmt.Errorf("%s has already run, so it has a position; use 'cairn alter' to move it", g)
		}
		defined := definition{Kind: a.Kind, Description: a.Description, Trail: a.Trail}
		s, err := g.settingsWith(defined)
		if is[disagreement](err) {
			return setup(err)
		}
		if a.Kind == Replicat {
			if defined.First, err = a.To.fix(s); err != nil {
				return err
			}
		}
		return statefile.Write(g.definitionPath(), defined)
	})
}

// fix pins a first position down as far as the trail already allows, and refuses a wrong one.
func (p Point) fix(s Settings) (Point, error) {
	if s.TrailPath == "" || !p.Now && p.At == nil {
		return p.timed(), nil
	}
	if files, err := s.Trail().Files(); err != nil || len(files) == 0 {
		return Point{At: cmp.Or(p.At, &trail.Position{})}, err
	}
	at, err := p.find(s.Trail())
	return Point{At: &at}, err
}

// Delete removes a stopped group: a Replicat's rows in the target, or an
// Extract's slot and publication, and then its state in this home. The
// parameter file, the trail and the reports stay. It refuses to lose discards.
func (g Group) Delete(ctx context.Context) error {
	return g.remove(func() error { return g.leaveDatabase(ctx, refuseDiscards) })
}

// ForceDelete is Delete, discards and all. If the database cannot be cleaned
// up, it goes on, and returns the reason as left.
func (g Group) ForceDelete(ctx context.Context) (left, err error) {
	err = g.remove(func() error {
		left = g.leaveDatabase(ctx, func(context.Context, Group, *apply.Ledger) error { return nil })
		if is[*apply.OwnedError](left) {
			return left
		}
		return nil
	})
	return left, err
}

func (g Group) remove(first func() error) error {
	seat, err := g.awaitSeat()
	if errors.Is(err, ErrRunning) {
		return fmt.Errorf("%w and cannot be deleted; stop it first", err)
	} else if err != nil {
		return err
	}
	defer seat.leave()
	if err := first(); err != nil {
		return err
	}
	for _, path := range []string{g.statsPath(), g.statusPath(), g.definitionPath(), g.socketPath()} {
		if err := os.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

func (g Group) leaveDatabase(ctx context.Context, vet func(context.Context, Group, *apply.Ledger) error) error {
	s, err := g.readSettings()
	if errors.Is(err, fs.ErrNotExist) {
		if status, _ := g.storedStatus(); status.Checkpointed.IsZero() {
			return nil // it was added, and never came to a database
		}
	}
	if err == nil {
		err = s.prepareLogin()
	}
	if err != nil {
		return err
	}
	if s.Kind() == Extract && s.File.Extract.Kafka != nil {
		return nil // it keeps nothing in Kafka
	}
	if s.Kind() == Extract {
		cfg, err := g.Source(s)
		if err != nil {
			return err
		}
		return postgres.Drop(ctx, cfg)
	}
	t, err := g.connect(ctx, s, apply.LedgerOptions{Existing: true})
	if err != nil {
		return err
	}
	defer t.ledger.Close()
	if err := vet(ctx, g, t.ledger); err != nil {
		return err
	}
	_, err = t.ledger.Delete(ctx)
	return err
}

func refuseDiscards(ctx context.Context, g Group, ledger *apply.Ledger) error {
	discards, err := ledger.Discards(ctx)
	if err == nil && len(discards) > 0 {
		err = fmt.Errorf("%s still has discards (%d), which would be lost; replay or drop them first", g, len(discards))
	}
	return err
}
