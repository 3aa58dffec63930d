package postgres

import (
	"fmt"
	"slices"

	"github.com/cairn-cdc/cairn/trail"
)

// checkPublication fails if the publication is not, or for a while was not, as Extract left it.
func (s *session) checkPublication(v *survey) error {
	switch p := v.publication; {
	case !p.exists:
		return refuse("publication %s is gone from the source, so changes may have been missed; %s", p.name, s.afresh())
	case !s.out.saved.owns(p) && p.comment != "":
		return refuse("publication %s now belongs to another Extract named %s (%q); give this one another name and trail",
			p.name, s.Group, p.comment)
	case p.stamp != s.state.Stamp:
		return refuse("publication %s has been altered or made anew, so changes may have been missed; %s", p.name, s.afresh())
	}
	for _, c := range s.state.sorted() {
		if c.unpublished(v) && !s.requested(c) {
			return refuse("table %s has been taken out of publication %s, or filtered there, so changes may have been missed; %s",
				c.Name, s.slot, s.remedies(c.Name))
		}
	}
	return nil
}

// remedies says how to go on after something has happened to a table that the trail cannot show.
func (s *session) remedies(name trail.Name) string {
	return fmt.Sprintf("to load it again, run: cairn reload %s %s; add --no-rows to go on from what the target has", s.Group, name)
}

func (s *session) renamed(c *captured, to trail.Name) error {
	return refuse("table %s has been renamed to %s; do the same on the target; then, %s", c.Name, to, s.remedies(c.Name))
}

// unpublished says whether one of a table's entries in the publication has been touched.
func (c *captured) unpublished(v *survey) bool {
	for oid, entry := range c.Entries {
		if v.nodes[oid] != nil && v.publication.entries[oid] != entry {
			return true
		}
	}
	t := v.tables[c.OID]
	return t != nil && v.publication.narrows(t)
}

// dropped returns the partitions that are gone.
func (c *captured) dropped(v *survey) []uint32 {
	return slices.DeleteFunc(c.leafOIDs(), func(oid uint32) bool { return v.nodes[oid] != nil })
}

// upheaval returns an error if a table has been changed in a way that needs a person's decision.
func (s *session) upheaval(v *survey, c *captured) error {
	if t := v.tables[c.OID]; t != nil && t.name != c.Name {
		return s.renamed(c, t.name)
	}
	for _, oid := range c.leafOIDs() {
		switch n := v.nodes[oid]; {
		case n == nil:
		case oid == c.OID && n.root != n:
			return refuse("table %s has become a partition of %s; do the same on the target; then, %s",
				c.Name, n.root.name, s.remedies(c.Name))
		case n.root.oid != c.OID || n.link != c.Leaves[oid].Link:
			return refuse("partition %s has been detached from %s, which took its rows away; do the same on the target; then, %s",
				n.name, c.Name, s.remedies(c.Name))
		}
	}
	return nil
}

// suspended says whether a table's changes are passed over because they cannot be trusted and a reload is on its way.
func (s *session) suspended(c *captured) bool {
	return s.asked(ReplaceRows, c.OID) && (c.unpublished(s.survey) || s.upheaval(s.survey, c) != nil)
}

// settled says whether the trail accounts for all that the newest survey shows.
func (s *session) settled() bool {
	v := s.survey
	if len(s.requests) > 0 || len(v.tables) != len(s.state.Tables) || s.due != nil && !s.Once {
		return false
	}
	for oid, c := range s.state.Tables {
		if t := v.tables[oid]; t == nil || !c.matches(t) {
			return false
		}
	}
	return true
}

func (c *captured) matches(t *table) bool {
	return t.name == c.Name && c.same(t.shape) && len(t.leaves) == len(c.Leaves) &&
		!slices.ContainsFunc(t.leaves, func(n *node) bool { return c.Leaves[n.oid] != leafOf(n) || !n.logged() })
}

func (n *node) logged() bool { return !n.unlogged && n.kind != kindForeign }
