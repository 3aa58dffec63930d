package postgres

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/jackc/pglogrepl"

	"github.com/cairn-cdc/cairn/internal/statefile"
	"github.com/cairn-cdc/cairn/trail"
)

// mark is what Extract notes with each transaction and heartbeat in the trail.
type mark struct {
	// resume is where the stream goes on: every commit before it is in the trail.
	resume lsn
	// settled says that no table was waiting to be loaded or defined. Only a heartbeat says so.
	settled bool
}

const settledSuffix = " settled"

func (m mark) String() string {
	if m.settled {
		return m.resume.String() + settledSuffix
	}
	return m.resume.String()
}

// parseMark returns the zero mark for a text that no Extract of this kind wrote.
func parseMark(text string) mark {
	text, settled := strings.CutSuffix(text, settledSuffix)
	at, err := pglogrepl.ParseLSN(text)
	if err != nil {
		return mark{}
	}
	return mark{at, settled}
}

// state is what the trail has of the source's tables.
type state struct {
	// Since is the mark from which the state holds.
	Since lsn
	// Stamp is the publication's.
	Stamp string
	// Loaded says that capture began with a load of every table.
	Loaded bool
	Tables map[uint32]*captured
	// Former names the tables that were captured once. A target may still have their rows.
	Former []trail.Name
	// Skipped has the partitions of which changes were passed over, and which only a load can bring in.
	Skipped []uint32
}

// captured is a table whose changes go to the trail.
type captured struct {
	OID  uint32
	Name trail.Name
	shape
	// Announced says that the trail has an OpDefine for the shape.
	Announced bool
	Leaves    map[uint32]leaf
	// Entries is its part of publication.entries.
	Entries map[uint32]uint32
}

// leaf is a plain table or a partition whose rows the trail accounts for.
type leaf struct {
	Name trail.Name
	Link string
	// File is relfilenode from before any change of shape that is still to come.
	File uint32
}

func leafOf(n *node) leaf { return leaf{Name: n.name, Link: n.link, File: n.file} }

func (c *captured) leafOIDs() []uint32 { return slices.Sorted(maps.Keys(c.Leaves)) }

// admit takes a table in with the name and the partitions that it has now. A table that is in keeps its shape.
func (s *state) admit(v *survey, t *table) *captured {
	c := s.Tables[t.oid]
	if c == nil {
		c = &captured{OID: t.oid, shape: t.shape}
		s.Tables[t.oid] = c
	}
	c.Announced = c.Announced && c.Name == t.name
	c.Name, c.Entries, c.Leaves = t.name, v.publication.entriesOf(t), map[uint32]leaf{}
	for _, n := range t.leaves {
		c.Leaves[n.oid] = leafOf(n)
	}
	s.Skipped = slices.DeleteFunc(s.Skipped, func(oid uint32) bool { _, in := c.Leaves[oid]; return in })
	s.Former = slices.DeleteFunc(s.Former, func(n trail.Name) bool { return n == t.name })
	return c
}

// retain accepts a table's new name, its entries and the loss of partitions.
// New partitions are not its business: the target cannot have their rows.
func (s *state) retain(v *survey, c *captured, t *table) {
	c.Announced = c.Announced && c.Name == t.name
	c.Name, c.Entries = t.name, v.publication.entriesOf(t)
	for oid, old := range c.Leaves {
		n := v.nodes[oid]
		if n != nil && n.root == t.node {
			c.Leaves[oid] = leaf{Name: n.name, Link: n.link, File: old.File}
			continue
		}
		delete(c.Leaves, oid)
		if detached := v.tables[oid]; detached != nil {
			s.Former = append(s.Former, detached.name)
		}
	}
}

func (s *state) forget(c *captured) {
	delete(s.Tables, c.OID)
	if !slices.Contains(s.Former, c.Name) {
		s.Former = append(s.Former, c.Name)
	}
}

// sorted returns the tables in order of OID.
func (s *state) sorted() (tables []*captured) {
	for _, oid := range slices.Sorted(maps.Keys(s.Tables)) {
		tables = append(tables, s.Tables[oid])
	}
	return tables
}

// holder returns the captured table that a leaf belongs to, or nil.
func (s *state) holder(oid uint32) *captured {
	if c := s.Tables[oid]; c != nil {
		return c
	}
	for _, c := range s.Tables {
		if _, in := c.Leaves[oid]; in {
			return c
		}
	}
	return nil
}

// record is the side file of a trail. A new state is first written as Next,
// then its mark goes to the trail, and then it is written as Current: so the
// trail's last mark decides, wherever a kill falls.
type record struct {
	Group string
	// Slot also names the publication.
	Slot string
	// Token is in the publication's comment too, and tells this Extract from others of its name.
	Token string
	// Deleted says that the Extract was deleted, so that a new one may go on in its trail.
	Deleted bool `json:",omitempty"`
	// Afresh asks for a new slot and a load of every table.
	Afresh bool `json:",omitempty"`
	// Current is nil until the first start is complete.
	Current  *state `json:",omitempty"`
	Next     *state `json:",omitempty"`
	NextMark string `json:",omitempty"`
}

func recordPath(prefix string) string { return prefix + ".extract" }

func readRecord(prefix string) (record, error) { return statefile.Read[record](recordPath(prefix)) }

func (r record) write(prefix string) error {
	if err := statefile.Write(recordPath(prefix), r); err != nil {
		return fmt.Errorf("save the Extract's state: %w", err)
	}
	return nil
}

// resolved returns the record as it stands for a trail with the given last mark.
func (r record) resolved(lastMark string) record {
	if r.Next != nil && r.NextMark == lastMark {
		r.Current, r.Deleted, r.Afresh = r.Next, false, false
	}
	r.Next, r.NextMark = nil, ""
	return r
}

// clone returns a copy that later changes to s do not touch. Columns and Entries are replaced, never changed.
func (s *state) clone() *state {
	out := *s
	out.Former, out.Skipped, out.Tables = slices.Clone(s.Former), slices.Clone(s.Skipped), map[uint32]*captured{}
	for oid, c := range s.Tables {
		table := *c
		table.Leaves = maps.Clone(c.Leaves)
		out.Tables[oid] = &table
	}
	return &out
}
