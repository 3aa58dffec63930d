// Package migrate holds the first and the last step of moving a PostgreSQL
// database: setting the groups up, and cutting over.
//
// Init writes nothing unless both databases are ready. Cutover changes nothing
// until the target has all that the source had committed.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/sqlite"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/capture/postgres"
	"github.com/cairn-cdc/cairn/internal/connect"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// Plan is what the user asks Init for.
type Plan struct {
	Home              home.Home
	Source, Target    param.Secret
	Extract, Replicat string
	Trail             string
	// Tables, if empty, is every table of every schema, present or future.
	Tables, Excludes []param.Pattern
	// NoInitialLoad says that the target has the rows already.
	NoInitialLoad bool
	// Force replaces parameter files that differ.
	Force bool
}

// Setup is what Init found and did.
type Setup struct {
	// Tables counts those to be captured, and Missing those of them that the target lacks.
	Tables  int `json:"tables"`
	Missing int `json:"missing_on_target"`
	// Faults say what to mend. If there are any, nothing was written.
	Faults []string `json:"faults"`
	Files  []string `json:"files"`
	// Notes name the source's data that the groups will not copy.
	Notes []string `json:"notes"`
}

// Init checks both databases and, if they are ready, writes the parameter files.
func Init(ctx context.Context, p Plan) (Setup, error) {
	setup := Setup{Faults: []string{}, Files: []string{}}
	tables, err := p.checkSource(ctx, &setup)
	if err != nil {
		return setup, fmt.Errorf("source: %w", err)
	}
	setup.Tables = len(tables)
	if err := p.checkTarget(ctx, tables, &setup); err != nil {
		return setup, fmt.Errorf("target: %w", err)
	}
	if len(setup.Faults) == 0 {
		setup.Files, err = p.write()
	}
	return setup, err
}

// loginFile returns parameters that do nothing but name a database, as a flag gave it.
func loginFile(kind param.Kind, flag string, database param.Secret) *param.File {
	login := param.Login{Database: param.Setting[param.Secret]{Value: database}}
	return &param.File{Kind: kind, Path: flag, Group: "init", Login: login}
}

// SourceAt returns the settings for a source that --source names.
func SourceAt(h home.Home, database param.Secret) (postgres.Config, error) {
	source, err := connect.Source(h, loginFile(param.KindExtract, "--source", database))
	return postgres.Config{Source: source}, err
}

func (p *Plan) checkSource(ctx context.Context, setup *Setup) ([]trail.Name, error) {
	cfg, err := SourceAt(p.Home, p.Source)
	if err != nil {
		return nil, err
	}
	if len(p.Tables) == 0 {
		p.Tables = []param.Pattern{{Schema: every, Table: every}}
	}
	if setup.Notes, err = postgres.Uncaptured(ctx, cfg.Source); err != nil {
		return nil, err
	}
	cfg.Params = &param.Extract{Tables: p.Tables, Excludes: p.Excludes, InitialLoad: param.Setting[bool]{Value: !p.NoInitialLoad}}
	tables, faults, err := postgres.Check(ctx, cfg)
	setup.Faults = append(setup.Faults, faults...)
	return tables, err
}

// targetSchema returns where a target without PostgreSQL's schemas puts every table.
func (p *Plan) targetSchema() (schema string, flat bool) {
	switch scheme, _, _ := strings.Cut(strings.ToLower(string(p.Target)), ":"); scheme {
	case "sqlite":
		return "main", true
	case "oracle":
		return "", true
	}
	return "", false
}

// missingFile returns the path of an SQLite target that is still to be made, or "".
func (p *Plan) missingFile() string {
	path, _ := sqlite.Path(string(p.Target))
	if _, err := os.Stat(p.Home.Path(path)); path == "" || !errors.Is(err, fs.ErrNotExist) {
		return ""
	}
	return p.Home.Path(path)
}

func (p *Plan) checkTarget(ctx context.Context, tables []trail.Name, setup *Setup) error {
	file := loginFile(param.KindReplicat, "--target", p.Target)
	schema, flat := p.targetSchema()
	if flat {
		setup.Faults = append(setup.Faults, clashes(tables)...)
	} else {
		faults, err := p.checkGrants(ctx, file, tables)
		if setup.Faults = append(setup.Faults, faults...); err != nil || len(faults) > 0 {
			return err
		}
	}
	if p.missingFile() != "" {
		setup.Missing = len(tables)
		return nil
	}
	target, err := connect.Target(p.Home, file)
	if err != nil {
		return err
	}
	conn, err := target.Connect(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, name := range tables {
		if flat {
			name.Schema = schema
		}
		if err := p.checkTable(ctx, conn, name, setup); err != nil {
			return err
		}
	}
	return nil
}

func (p *Plan) checkGrants(ctx context.Context, file *param.File, tables []trail.Name) ([]string, error) {
	source, errSource := SourceAt(p.Home, p.Source)
	target, err := connect.Source(p.Home, file)
	if err := errors.Join(errSource, err); err != nil {
		return nil, err
	}
	faults, err := postgres.CheckTarget(ctx, source.Source, target, tables)
	if err != nil {
		return nil, err
	}
	more, err := postgres.CheckLedger(ctx, target)
	return append(faults, more...), err
}

// clashes finds the tables that would share a name in one schema.
func clashes(tables []trail.Name) (faults []string) {
	first := map[string]trail.Name{}
	for _, t := range tables {
		if other, taken := first[strings.ToLower(t.Table)]; taken {
			faults = append(faults, fmt.Sprintf("%s and %s would be one table on the target; leave one out with --exclude", other, t))
		}
		first[strings.ToLower(t.Table)] = t
	}
	return faults
}

func (p *Plan) checkTable(ctx context.Context, conn apply.Conn, name trail.Name, setup *Setup) error {
	table, err := conn.Describe(ctx, name)
	e, _ := errors.AsType[*apply.Error](err)
	switch {
	case e != nil && e.Code.Number == errpolicy.TableMissing:
		setup.Missing++
		return nil
	case e != nil && e.Code.Class == errpolicy.ClassSetup:
		if !slices.Contains(setup.Faults, e.Message) {
			setup.Faults = append(setup.Faults, e.Message)
		}
		return nil
	case err != nil || p.NoInitialLoad || len(table.Columns) == 0:
		return err
	}
	return conn.Scan(ctx, apply.Scan{Table: table, Columns: []int{0}, Limit: 1}, func(trail.Row) error {
		setup.Faults = append(setup.Faults, fmt.Sprintf("%s has rows on the target, with which the initial load would collide; "+
			"empty it or, if it is a copy of the source already, pass --no-initial-load", table.Name))
		return nil
	})
}
