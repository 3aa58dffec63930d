package group

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/param"
)

// sessionSetting matches the statements that affect only the session that runs them.
var sessionSetting = regexp.MustCompile(`(?i)^\s*(SET|ALTER\s+SESSION|PRAGMA)\s`)

func setsSession(s param.RootSQL) bool { return !s.OnExit && sessionSetting.MatchString(s.Text) }

// settingTarget runs the root SQLEXEC statements that are session settings on each connection.
type settingTarget struct {
	apply.Target
	settings []param.RootSQL
}

func withSessionSQL(t apply.Target, statements []param.RootSQL) apply.Target {
	return settingTarget{t, slices.DeleteFunc(slices.Clone(statements), func(s param.RootSQL) bool { return !setsSession(s) })}
}

func (t settingTarget) Connect(ctx context.Context) (apply.Conn, error) {
	conn, err := t.Target.Connect(ctx)
	if err != nil {
		return nil, err
	}
	for _, s := range t.settings {
		if err := execute(ctx, conn, s); err != nil {
			_ = conn.Close()
			return nil, err
		}
	}
	return conn, nil
}

func execute(ctx context.Context, conn apply.Conn, s param.RootSQL) error {
	if _, err := conn.Query(ctx, apply.Query{Parts: []string{s.Text}}); err != nil {
		return fmt.Errorf("SQLEXEC at %s: %w", s.Pos.Origin(), err)
	}
	return nil
}

// rootSQL runs the other root SQLEXEC statements, on a connection of their own.
// A reconnection or a REFRESH does not repeat one that this process has run.
type rootSQL struct {
	p   *process
	ran map[sqlKey]time.Time
}

// sqlKey tells a statement by its text, and by how many like it stand above it.
type sqlKey struct {
	text string
	nth  int
}

// runDue runs, in file order, the statements that have not run yet or whose interval is over.
func (r rootSQL) runDue(ctx context.Context, t apply.Target, statements []param.RootSQL) error {
	return r.run(ctx, t, statements, func(s param.RootSQL, last time.Time) bool {
		return !s.OnExit && !setsSession(s) && (last.IsZero() || s.Every > 0 && time.Since(last) >= s.Every)
	})
}

func (r rootSQL) onExit(ctx context.Context, t apply.Target, statements []param.RootSQL) error {
	return r.run(ctx, t, statements, func(s param.RootSQL, _ time.Time) bool { return s.OnExit })
}

// repeat runs the statements with EVERY until ctx ends.
func (r rootSQL) repeat(ctx context.Context, t apply.Target, statements []param.RootSQL) error {
	if !slices.ContainsFunc(statements, func(s param.RootSQL) bool { return s.Every > 0 }) {
		return nil
	}
	for pause(ctx, time.Second/4) {
		if err := r.runDue(ctx, t, statements); ctx.Err() == nil && err != nil {
			return err
		}
	}
	return nil
}

// sqlChoice says whether to run a statement, given when it last ran.
type sqlChoice func(s param.RootSQL, last time.Time) bool

func (r rootSQL) run(ctx context.Context, t apply.Target, all []param.RootSQL, due sqlChoice) (err error) {
	var conn apply.Conn
	seen := map[string]int{}
	for _, s := range all {
		seen[s.Text]++
		key, began := sqlKey{s.Text, seen[s.Text]}, time.Now()
		if !due(s, r.ran[key]) {
			continue
		}
		if conn == nil {
			if conn, err = withSessionSQL(t, all).Connect(ctx); err != nil {
				return err
			}
			defer conn.Close()
		}
		if err := execute(ctx, conn, s); err != nil {
			return err
		}
		if r.ran[key].IsZero() {
			r.p.report.note("Ran the SQLEXEC at " + s.Pos.Origin() + ".")
		}
		r.ran[key] = began
	}
	return nil
}
