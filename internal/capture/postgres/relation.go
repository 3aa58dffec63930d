package postgres

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/jackc/pglogrepl"
	"go.uber.org/zap"

	"github.com/cairn-cdc/cairn/trail"
)

// quickSurvey is how long a survey may take for each Relation message to be worth one.
const quickSurvey = 50 * time.Millisecond

// relation is a plain table or a partition, as the stream last described it.
type relation struct {
	sent *pglogrepl.RelationMessage
	// bound says that the rest is set. table is nil if the changes are passed over.
	bound bool
	table *captured
	def   *trail.Table
	// places gives the place in def of each column that is sent.
	places []int
	tally  *tally
}

func (r *relation) name() trail.Name {
	return trail.Name{Schema: r.sent.Namespace, Table: r.sent.RelationName}
}

// relation returns what the stream has described under an OID, binding it on its first use.
func (s *session) relation(ctx context.Context, oid uint32) (*relation, error) {
	rel := s.relations[oid]
	switch {
	case rel == nil:
		return nil, fmt.Errorf("%w: relation %d was not described", errMalformed, oid)
	case rel.bound:
		return rel, nil
	}
	return rel, s.bind(ctx, rel)
}

// unbind makes every relation look at the state again.
func (s *session) unbind() {
	for _, rel := range s.relations {
		*rel = relation{sent: rel.sent}
	}
}

func (s *session) bind(ctx context.Context, rel *relation) error {
	// A Relation message follows any DDL, that on the publication too.
	if s.begin.FinalLSN >= s.survey.flushed && s.survey.took < quickSurvey || !s.familiar(rel) {
		if err := s.resurvey(ctx); err != nil {
			return err
		}
	}
	rel.bound = true
	c, err := s.holderOf(rel)
	if err != nil || c == nil {
		return err
	}
	next, err := s.shapeOf(ctx, rel.sent, c)
	if err != nil {
		return err
	}
	if rel.def, err = s.define(ctx, c, next); err != nil {
		return err
	}
	rel.table, rel.tally = c, s.out.tally(c.Name)
	for _, sent := range rel.sent.Columns {
		rel.places = append(rel.places, slices.IndexFunc(next.Columns, func(c column) bool { return c.Name == sent.Name }))
	}
	return nil
}

// familiar says whether a relation can be bound without a new survey.
func (s *session) familiar(rel *relation) bool {
	n := s.survey.nodes[rel.sent.RelationID]
	if s.begin.CommitTime.Before(s.survey.at.Add(-time.Minute)) {
		return true // whatever the survey lacks is gone again
	}
	if n == nil || n.name != rel.name() {
		return false
	}
	t := s.survey.tables[n.root.oid]
	return t == nil || !slices.ContainsFunc(rel.sent.Columns, func(sent *pglogrepl.RelationMessageColumn) bool {
		_, known := t.column(sent.Name)
		return !known
	})
}

// holderOf returns the captured table that a relation's changes belong to, or nil if they are to be passed over.
func (s *session) holderOf(rel *relation) (*captured, error) {
	oid := rel.sent.RelationID
	c := s.state.holder(oid)
	if c == nil {
		return s.admitPartition(oid), nil
	}
	switch t := s.survey.tables[c.OID]; {
	case s.suspended(c):
		return nil, nil
	case c.OID == oid && rel.name() != c.Name && (t == nil || t.name != c.Name):
		return nil, s.renamed(c, rel.name())
	}
	return c, nil
}

// admitPartition takes in a new partition that needs no load, and returns its table. It notes any other as skipped.
func (s *session) admitPartition(oid uint32) *captured {
	if n := s.survey.nodes[oid]; n != nil {
		c := s.state.Tables[n.root.oid]
		if c == nil {
			return nil
		}
		if s.needsNoLoad(s.survey, c, n) {
			c.Leaves[oid], s.out.dirty = leafOf(n), true
			return c
		}
	}
	if !slices.Contains(s.state.Skipped, oid) {
		s.state.Skipped, s.out.dirty = append(s.state.Skipped, oid), true
	}
	return nil
}

// needsNoLoad says whether the stream alone can bring in a new partition. It
// cannot while a dropped one, whose place the new one may take, is still to be emptied.
func (s *session) needsNoLoad(v *survey, c *captured, n *node) bool {
	return v.streamedFromBirth(n) && !slices.Contains(s.state.Skipped, n.oid) && len(c.dropped(v)) == 0 && !s.suspended(c)
}

// shapeOf returns a table's shape at this point of the stream. Columns and
// types come from the message. What it lacks is taken as true only if the
// state, which is older, and the survey, which is newer, agree.
func (s *session) shapeOf(ctx context.Context, sent *pglogrepl.RelationMessage, c *captured) (shape, error) {
	later := c.shape
	if t := s.survey.tables[c.OID]; t != nil {
		later = t.shape
	}
	next := shape{FullBefore: sent.ReplicaIdentity == identityFull}
	for _, from := range sent.Columns {
		col, err := s.columnOf(ctx, from, c.shape, later)
		if err != nil {
			return next, err
		}
		if _, had := c.column(col.Name); !had && col.NotNull {
			// A new column is often filled first, and made NOT NULL later.
			older, err := s.db.backfill(ctx, c, col.Name)
			if err != nil {
				return next, err
			}
			col.NotNull = older.State == trail.Present
		}
		next.Columns = append(next.Columns, col)
	}
	partition := sent.RelationID != c.OID
	if partition {
		rank := func(c column) int16 { return cmp.Or(c.Num, math.MaxInt16) }
		slices.SortStableFunc(next.Columns, func(a, b column) int { return cmp.Compare(rank(a), rank(b)) })
	}
	if next.FullBefore {
		key := c.keyNames()
		if !slices.Equal(key, later.keyNames()) {
			key = nil
		}
		next.setKey(key)
		next.FullBefore = !partition || len(key) == 0 || later.FullBefore
	}
	return next, nil
}

func (s *session) columnOf(ctx context.Context, sent *pglogrepl.RelationMessageColumn, earlier, later shape) (column, error) {
	old, had := earlier.column(sent.Name)
	col, _ := later.column(sent.Name)
	if had {
		col = old
		col.NotNull = old.NotNull && slices.ContainsFunc(later.Columns, func(c column) bool { return c.Num == old.Num && c.NotNull })
	}
	col.Name, col.Key = sent.Name, sent.Flags&1 != 0
	if col.TypeOID == sent.DataType && col.TypeMod == sent.TypeModifier {
		return col, nil
	}
	col.TypeOID, col.TypeMod = sent.DataType, sent.TypeModifier
	return col, s.db.describeType(ctx, &col)
}

// define gives a table a shape, and announces that in the current transaction if it is news.
func (s *session) define(ctx context.Context, c *captured, next shape) (*trail.Table, error) {
	var alterations []trail.Token
	if !c.same(next) {
		next, err := s.db.withBackfill(ctx, c, next)
		if err != nil {
			return nil, err
		}
		s.Log.Info("a table's definition has changed", zap.Stringer("table", c.Name))
		alterations = trail.AlterationTokens(c.definition(c.Name), next.definition(c.Name))
		c.shape, c.Announced, s.out.dirty = next, false, true
	}
	def := c.definition(c.Name)
	if c.Announced {
		return def, nil
	}
	c.Announced, s.out.stale = true, true
	return def, s.out.add(&trail.Record{Op: trail.OpDefine, Table: def, Tokens: alterations}, s.out.tally(def.Name))
}
