package mapping

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/mapping/value"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// inspect reports on one MAP as it was resolved for one table.
func (c *Checker) inspect(b *binder) {
	if b.repeats != nil {
		c.repeated(b.repeats.statement, b.statement)
		return
	}
	c.bound[b.statement] = append(c.bound[b.statement], b)
	c.findings.Routes = append(c.findings.Routes, b.route)
	c.findings.Problems = append(c.findings.Problems, b.problems...)
	if b.exceptions != nil {
		c.inspect(b.exceptions)
	}
	switch {
	case b.target == nil && b.source.Procedure:
		note(&c.findings.Problems, b.statement.Target.Pos, "", "%s", b.transform.fault.Message)
	case b.target == nil:
		note(c.missingTables(b.source.Name), b.statement.Target.Pos, "create it, or keep the source out with MAPEXCLUDE",
			"%s", b.transform.fault.Message)
	default:
		c.inspectColumns(b)
		if !b.source.Procedure {
			c.inspectPrivileges(b)
			c.inspectKey(b)
		}
	}
}

// writes reports whether a MAP can give its target an operation.
func writes(s *param.Map, op trail.Op) bool {
	inserts, updates, deletes := !s.IgnoreInserts, !s.IgnoreUpdates, !s.IgnoreDeletes
	if s.InsertAllRecords {
		return op == trail.OpInsert
	}
	switch op {
	case trail.OpInsert:
		return inserts && !s.UpdateInserts || deletes && s.InsertDeletes ||
			(updates || inserts) && (s.InsertMissingUpdates || s.HandleCollisions) || updates && s.InsertUpdates
	case trail.OpUpdate:
		return updates && !s.InsertUpdates || deletes && s.UpdateDeletes && !s.InsertDeletes ||
			inserts && (s.UpdateInserts || s.HandleCollisions || s.OverrideDups)
	case trail.OpDelete:
		return deletes && !s.InsertDeletes && !s.UpdateDeletes
	}
	return !s.IgnoreTruncates && !s.InsertDeletes && !s.UpdateDeletes
}

func findsRows(s *param.Map) bool { return writes(s, trail.OpUpdate) || writes(s, trail.OpDelete) }

func (c *Checker) inspectPrivileges(b *binder) {
	s := b.statement
	needed := map[string]bool{
		"SELECT": findsRows(s), "INSERT": writes(s, trail.OpInsert),
		"UPDATE": writes(s, trail.OpUpdate), "DELETE": writes(s, trail.OpDelete),
	}
	lacked := slices.DeleteFunc(slices.Clone(b.target.Denied), func(privilege string) bool { return !needed[privilege] })
	if list := strings.Join(lacked, ", "); list != "" {
		note(&c.findings.Problems, s.Target.Pos, fmt.Sprintf("GRANT %s on it", list),
			"the user lacks the privilege %s on %s", list, b.target.Name)
	}
	if slices.Contains(b.target.Denied, "TRUNCATE") && writes(s, trail.OpTruncate) && b.serves == nil {
		note(&c.findings.Warnings, s.Target.Pos, "GRANT it, or set IGNORETRUNCATES",
			"the user lacks the privilege TRUNCATE on %s, so a truncate will stop the group", b.target.Name)
	}
}

func (c *Checker) inspectKey(b *binder) {
	at, key := b.statement.Pos, b.route.Key
	if !findsRows(b.statement) || len(b.problems) > 0 {
		return
	}
	names := strings.Join(columnNames(b.target, key), ", ")
	switch {
	case len(key) == 0 && len(b.target.Indexed) == 0:
		note(&c.findings.Warnings, at, "give it a primary key, or an index and KEYCOLS",
			"%s has no key and no index, so updates and deletes scan it", b.target.Name)
	case len(key) > 0 && !slices.ContainsFunc(key, func(column int) bool { return slices.Contains(b.target.Indexed, column) }):
		note(&c.findings.Warnings, at, "create one",
			"the key (%s) of %s has no index, so updates and deletes scan the table", names, b.target.Name)
	}
	for _, column := range key {
		switch name := b.target.Columns[column].Name; {
		case !b.feeds[column].supplied() && !b.mayHaveMore():
			note(&c.findings.Problems, at, "map it, or name another key with KEYCOLS",
				"nothing supplies the key column %s of %s, so updates and deletes cannot find their rows", name, b.target.Name)
		case !b.feeds[column].supplied() && len(b.source.Columns) > 0:
			note(&c.findings.Warnings, at, "if the source has none, name another key with KEYCOLS",
				"no record of %s that was read has the key column %s", b.source.Name, name)
		case !isOpen(b.source) && !b.carried(column):
			note(&c.findings.Warnings, at, "have the source log whole rows, or name another key with KEYCOLS",
				"records of %s may lack the old value of the key column %s", b.source.Name, name)
		}
	}
}

func (c *Checker) inspectColumns(b *binder) {
	at := b.statement.Pos
	for _, column := range b.lacking() {
		list := &c.findings.Problems
		if c.mapper.settings.DDL.Follows(param.DDLAlter, b.source.Name) {
			list = &c.findings.Warnings
		}
		note(list, at, "add it, or leave it out with COLMAP (USEDEFAULTS)",
			"target %s has no column %s, which %s has", b.target.Name, b.source.Columns[column].Name, b.source.Name)
	}
	for _, name := range b.unlisted {
		if len(b.source.Columns) > 0 && b.serves == nil {
			note(&c.findings.Warnings, name.Pos, "", "no record of %s that was read has a column %s", b.source.Name, name)
		}
	}
	for i, f := range b.feeds {
		to := &b.target.Columns[i]
		switch {
		case f.copied():
			from := &b.source.Columns[f.columns[0]]
			if why := loss(from, to); why != "" {
				note(&c.findings.Warnings, at, "", "lossy types: %s.%s is %s and %s.%s is %s, so %s",
					b.source.Name, from.Name, cmp.Or(from.Type, from.Kind.String()), b.target.Name, to.Name, to.Type, why)
			}
		case !f.supplied() && !b.mayHaveMore() && to.NotNull && to.Default == apply.NoDefault && writes(b.statement, trail.OpInsert):
			note(&c.findings.Problems, at, "map it, or give it a default",
				"nothing supplies column %s of %s, which is NOT NULL, so inserts fail", to.Name, b.target.Name)
		}
	}
}

// loss says what can happen to the values of one column in another, or "" if all of them fit.
func loss(from *trail.Column, to *apply.Column) string {
	switch {
	case from.Kind == trail.KindUnknown || from.Type != "" && from.Type == to.Type:
		return ""
	case value.IsNumeric(from.Kind) && value.IsNumeric(to.Kind):
		return numericLoss(from, to)
	case value.IsDated(from.Kind) && value.IsDated(to.Kind) || from.Kind == trail.KindTime && to.Kind == trail.KindTime:
		return temporalLoss(from, to)
	case from.Kind == trail.KindBytes && isText(to.Kind):
		return "bytes that are not UTF-8 fail"
	case (isText(to.Kind) || to.Kind == trail.KindBytes) && to.Size > 0:
		if from.Kind != trail.KindBool && (from.Size == 0 || from.Size > to.Size) {
			return "longer values fail"
		}
	case isText(from.Kind) && !isText(to.Kind) && to.Kind != trail.KindBytes && to.Kind != trail.KindOther:
		return "text of another form fails"
	}
	return ""
}

func temporalLoss(from *trail.Column, to *apply.Column) string {
	const microseconds = 6
	switch {
	case from.Kind == trail.KindDate:
		return ""
	case to.Kind == trail.KindDate:
		return "the time of day has no place"
	case from.Kind == trail.KindTimestampTZ && to.Kind == trail.KindTimestamp:
		return "the zone is dropped, and times are stored in UTC"
	case to.Scale < cmp.Or(from.Scale, microseconds):
		return "fractions of a second may be rounded"
	}
	return ""
}

// unbounded stands for a number of digits that has no limit.
const unbounded = 1 << 30

// digits returns how many digits an exact number can have before and after the point.
func digits(kind trail.Kind, size, scale int) (whole, fraction int) {
	switch {
	case kind == trail.KindInt && size > 0:
		return len(fmt.Sprint(uint64(1) << (8*min(size, 8) - 1))), 0
	case kind == trail.KindInt:
		return unbounded, 0
	case size == 0 || kind == trail.KindFloat:
		return unbounded, unbounded
	}
	return size - scale, scale
}

func numericLoss(from *trail.Column, to *apply.Column) string {
	whole, fraction := digits(from.Kind, from.Size, from.Scale)
	if to.Kind == trail.KindFloat || to.Approximate && from.Kind != trail.KindInt {
		held := 15
		if to.Size == 4 {
			held = 6
		}
		if from.Kind == trail.KindFloat && (to.Size != 4 || from.Size == 4) || whole+fraction <= held {
			return ""
		}
		return fmt.Sprintf("only %d digits are sure to be kept", held)
	}
	room, places := digits(to.Kind, to.Size, to.Scale)
	if to.Kind == trail.KindInt && from.Kind != trail.KindInt {
		room-- // not every number of its full length fits
	}
	switch {
	case fraction > places:
		return "digits after the point may not fit"
	case whole > room:
		return "larger numbers fail"
	}
	return ""
}
