package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// checkTrailBytes is about how much of a trail's end a check reads for definitions.
const checkTrailBytes = 256 << 20

// sourceTables returns the newest definition of each table near the trail's end, and notes it if there is none.
func (c *paramCheck) sourceTables(ctx context.Context) []*trail.Table {
	named := cmp.Or(c.file.Replicat.ExtFile, c.file.Trail)
	at := cmp.Or(named.Pos, param.Pos{File: c.file.Path})
	var tables []*trail.Table
	err := errors.New("no trail is named")
	if path := cmp.Or(named.Value, c.addedTrail()); path != "" {
		var t trail.Trail
		var files []trail.File
		if t, files, err = c.existingTrail(path); err == nil {
			tables, err = lastDefinitions(ctx, t, files)
		}
	}
	if err == nil && len(tables) == 0 {
		err = errors.New("the trail has no changes yet")
	}
	if err != nil {
		c.result.Notes = append(c.result.Notes,
			param.Problem{Pos: at, Message: fmt.Sprintf("the source's columns and types may go unchecked: %v", err)})
	}
	return tables
}

// addedTrail returns the trail that "cairn add" or "cairn alter" gave the file's group, or "".
func (c *paramCheck) addedTrail() string {
	g, err := group.Named(c.home(), c.file.Group)
	if err != nil {
		return ""
	}
	s, _ := g.Settings() // the file's faults have been reported
	return s.TrailPath
}

func lastDefinitions(ctx context.Context, t trail.Trail, files []trail.File) ([]*trail.Table, error) {
	first, bytes := len(files)-1, int64(0)
	for ; first > 0 && bytes+files[first].Size < checkTrailBytes && files[first-1].Seqno == files[first].Seqno-1; first-- {
		bytes += files[first].Size
	}
	cursor, err := t.Open(trail.Position{Seqno: files[first].Seqno})
	if err != nil {
		return nil, err
	}
	defer cursor.Close()
	type identity struct {
		trail.Name
		procedure bool
	}
	newest := map[identity]*trail.Table{}
	var rec trail.Record
	for err == nil {
		err = cmp.Or(ctx.Err(), cursor.Next(&rec))
		if err == nil && rec.Table != nil && rec.Op != trail.OpTruncate {
			newest[identity{rec.Table.Name, rec.Table.Procedure}] = rec.Table
		}
	}
	if errors.Is(err, trail.ErrEnd) {
		err = nil
	}
	byName := func(a, b *trail.Table) int { return cmp.Compare(a.Name.String(), b.Name.String()) }
	return slices.SortedFunc(maps.Values(newest), byName), err
}
