package migrate

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/capture/postgres"
	"github.com/cairn-cdc/cairn/internal/connect"
	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// Cutover describes a cut-over to one Replicat's target.
type Cutover struct {
	Replicat group.Group
	// Source may be empty if the trail's Extract is in the same home.
	Source param.Secret
	// Waiting is told, again and again, what the cut-over waits for.
	Waiting func(what string)
}

// Outcome is what a cut-over did.
type Outcome struct {
	// Position is the Replicat's checkpoint once it had everything.
	trail.Position
	// Discards counts the changes that the Replicat has set aside, which the target lacks.
	Discards  int            `json:"discards"`
	Sequences []SequenceMove `json:"sequences"`
	// Notes name the source's data that no group copies, and the defaults that differ on the target.
	Notes []string `json:"notes"`
}

// Run waits until the target has all that the source has committed, and then advances the target's sequences.
func (c Cutover) Run(ctx context.Context) (Outcome, error) {
	s, err := c.Replicat.Settings()
	if err != nil {
		return Outcome{}, apply.Setupf("%v", err)
	}
	if s.Kind() != group.Replicat {
		return Outcome{}, apply.Setupf("%s is an Extract; name the Replicat", c.Replicat)
	}
	if owner, err := postgres.Owner(s.TrailPath); err == nil && owner == "" {
		return Outcome{}, fmt.Errorf("no Extract from PostgreSQL has written trail %s, so cairn cannot tell when it is whole",
			s.TrailPath)
	}
	extract, err := ExtractOf(c.Replicat.Home, s, c.Source)
	if err != nil {
		return Outcome{}, err
	}
	err = postgres.AwaitTrail(ctx, extract, func() error {
		return c.waitFor(ctx, group.Group{Home: c.Replicat.Home, Name: extract.Group}, "capture the source's last commit")
	})
	if err != nil {
		return Outcome{}, err
	}
	outcome, err := c.awaitTarget(ctx, s)
	if err != nil {
		return outcome, err
	}
	err = c.finish(ctx, extract.Source, s.File, &outcome)
	return outcome, err
}

// finish advances the sequences, and notes what is left for the user to do.
func (c Cutover) finish(ctx context.Context, source *pgx.ConnConfig, f *param.File, outcome *Outcome) (err error) {
	if outcome.Notes, err = postgres.Uncaptured(ctx, source); err != nil {
		return err
	}
	var target catalog
	// The Replicat's login has worked, so it fails here only if it is not PostgreSQL's.
	if login, errLogin := connect.Source(c.Replicat.Home, f); errLogin == nil {
		if target, err = readCatalog(ctx, login); err != nil {
			return err
		}
	}
	differing, err := compareDefaults(ctx, source, target, f.Replicat)
	if err != nil {
		return err
	}
	outcome.Notes = append(outcome.Notes, differing...)
	outcome.Sequences, err = advanceSequences(ctx, source, target, f.Replicat)
	return err
}

// waitFor reports a wait for a group, or fails if the group has failed. One that is merely stopped may yet be started.
func (c Cutover) waitFor(ctx context.Context, g group.Group, work string) error {
	life, err := g.Life(ctx)
	switch {
	case err != nil || g.Exists() != nil: // it may live in another home
		c.Waiting(fmt.Sprintf("%s to %s", g, work))
	case life.State == group.Abended || life.State == group.InError || life.State == group.Broken:
		return fmt.Errorf("%s has yet to %s, but is %s: %s", g, work, life.Label(), life.Message)
	default:
		c.Waiting(fmt.Sprintf("%s (%s) to %s", g, life.State, work))
	}
	return nil
}

// ExtractOf returns the settings of the Extract that writes a Replicat's trail, logged in to source if that is given.
// They lack Params if it is not in this home, and Group too if there is none.
func ExtractOf(h home.Home, s group.Settings, source param.Secret) (cfg postgres.Config, err error) {
	owner, err := postgres.Owner(s.TrailPath)
	if err != nil {
		return cfg, err
	}
	g := group.Group{Home: h, Name: owner}
	own, errOwn := g.Settings()
	local := errOwn == nil && own.Kind() == group.Extract && own.TrailPath == s.TrailPath
	switch {
	case source != "":
		cfg, err = SourceAt(h, source)
	case local:
		cfg, err = g.Source(own)
	default:
		err = apply.Setupf("the trail's Extract is not set up in this home; name its database with --source")
	}
	if cfg.Group, cfg.Trail = owner, s.TrailPath; local {
		cfg.Params = own.File.Extract
	}
	return cfg, err
}

// awaitTarget waits until the checkpoint in the target has passed every transaction that the trail has now.
func (c Cutover) awaitTarget(ctx context.Context, s group.Settings) (Outcome, error) {
	goal, err := s.Trail().End()
	if err != nil {
		return Outcome{}, err
	}
	target, err := connect.Target(c.Replicat.Home, s.File)
	if err != nil {
		return Outcome{}, err
	}
	for {
		outcome, reached, err := c.look(ctx, target, s, goal)
		if reached || err != nil {
			return outcome, err
		}
		if err := c.waitFor(ctx, c.Replicat, "apply the trail up to "+goal.String()); err != nil {
			return outcome, err
		}
		select {
		case <-ctx.Done():
			return outcome, ctx.Err()
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// look opens the ledger anew each time, since the Replicat may not have made its tables before.
func (c Cutover) look(ctx context.Context, target apply.Target, s group.Settings, goal trail.Position) (Outcome, bool, error) {
	ledger, err := apply.OpenLedger(ctx, target,
		apply.LedgerOptions{Group: c.Replicat.Name, Schema: s.File.Replicat.CheckpointSchema.Value.Name, Existing: true})
	if err != nil {
		return Outcome{}, false, err
	}
	defer ledger.Close()
	at, err := ledger.Checkpoint(ctx)
	if err != nil && !errors.Is(err, apply.ErrNoCheckpoint) {
		return Outcome{}, false, err
	}
	if reached, err := passed(s.Trail(), at, goal); !reached {
		return Outcome{}, false, err
	}
	discards, err := ledger.Discards(ctx)
	return Outcome{Position: at.Position, Discards: len(discards)}, true, err
}

// passed says whether nothing but heartbeats lies between a checkpoint and a goal.
func passed(t trail.Trail, at apply.Checkpoint, goal trail.Position) (bool, error) {
	cursor, err := t.Open(at.Position)
	if err != nil {
		return false, err
	}
	defer cursor.Close()
	if at.Trail != "" && at.Trail != cursor.ID() {
		return false, errors.New("the Replicat's checkpoint is in another trail than the one that has its name now")
	}
	var rec trail.Record
	for cursor.Position().Compare(goal) < 0 {
		if err := cursor.Next(&rec); err != nil || rec.Op != trail.OpHeartbeat {
			return false, err
		}
	}
	return true, nil
}
