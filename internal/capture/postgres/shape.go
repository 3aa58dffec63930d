package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5/pgtype"

	"github.com/cairn-cdc/cairn/trail"
)

// shape is a table's definition, with what it takes to compare it to the catalog and the stream.
type shape struct {
	Columns    []column
	FullBefore bool
}

type column struct {
	trail.Column
	// Num is attnum, or 0 if the column was gone before Extract saw it in the catalog.
	Num     int16
	TypeOID uint32
	TypeMod int32
}

func (s shape) column(name string) (column, bool) {
	i := slices.IndexFunc(s.Columns, func(c column) bool { return c.Name == name })
	if i < 0 {
		return column{}, false
	}
	return s.Columns[i], true
}

func (s shape) keyNames() (key []string) {
	for _, c := range s.Columns {
		if c.Key {
			key = append(key, c.Name)
		}
	}
	return key
}

func (s shape) setKey(key []string) {
	for i := range s.Columns {
		s.Columns[i].Key = slices.Contains(key, s.Columns[i].Name)
	}
}

// same compares two shapes but for Backfill, which is history that the catalog forgets.
func (s shape) same(other shape) bool {
	return s.FullBefore == other.FullBefore && slices.EqualFunc(s.Columns, other.Columns, func(a, b column) bool {
		a.Backfill = b.Backfill
		return a == b
	})
}

func (s shape) definition(name trail.Name) *trail.Table {
	def := &trail.Table{Name: name, FullBefore: s.FullBefore, Columns: make([]trail.Column, len(s.Columns))}
	for i, c := range s.Columns {
		def.Columns[i] = c.Column
	}
	return def
}

// typeFacts selects the spelling of a's type, then the type and modifier beneath its domains. t is its row of pg_type.
const typeFacts = `CASE WHEN t.oid IS NULL THEN '' ELSE format_type(a.atttypid, a.atttypmod) END,
CASE WHEN t.typtype = 'd' THEN (` + domainChain + ` SELECT base FROM chain ORDER BY depth DESC LIMIT 1) ELSE a.atttypid END,
CASE WHEN t.typtype = 'd' THEN (` + domainChain + ` SELECT max(mod) FROM chain) ELSE a.atttypmod END`

const domainChain = `WITH RECURSIVE chain (base, mod, depth) AS (
    SELECT t.typbasetype, t.typtypmod, 0
    UNION ALL
    SELECT d.typbasetype, d.typtypmod, depth + 1 FROM chain JOIN pg_type d ON d.oid = base AND d.typtype = 'd')`

// describeType fills in a column from its type's OID and modifier.
func (db *database) describeType(ctx context.Context, c *column) error {
	const query = `SELECT ` + typeFacts + `
		FROM (SELECT $1::oid, $2::int) a (atttypid, atttypmod) LEFT JOIN pg_type t ON t.oid = a.atttypid`
	var base baseType
	if err := db.get(ctx, query, []any{c.TypeOID, c.TypeMod}, &c.Type, &base.oid, &base.mod); err != nil {
		return fmt.Errorf("look up the type of column %s: %w", c.Name, err)
	}
	c.Kind, c.Size, c.Scale = base.describe()
	return nil
}

// baseType is a type that is no domain, with its modifier.
type baseType struct {
	oid uint32
	mod int32
}

var kinds = map[uint32]struct {
	kind trail.Kind
	size int
}{
	pgtype.BoolOID:        {kind: trail.KindBool},
	pgtype.Int2OID:        {trail.KindInt, 2},
	pgtype.Int4OID:        {trail.KindInt, 4},
	pgtype.Int8OID:        {trail.KindInt, 8},
	pgtype.Float4OID:      {trail.KindFloat, 4},
	pgtype.Float8OID:      {trail.KindFloat, 8},
	pgtype.NumericOID:     {kind: trail.KindDecimal},
	pgtype.TextOID:        {kind: trail.KindText},
	pgtype.NameOID:        {kind: trail.KindText},
	pgtype.VarcharOID:     {kind: trail.KindText},
	pgtype.BPCharOID:      {kind: trail.KindChar},
	pgtype.ByteaOID:       {kind: trail.KindBytes},
	pgtype.DateOID:        {kind: trail.KindDate},
	pgtype.TimeOID:        {kind: trail.KindTime},
	pgtype.TimestampOID:   {kind: trail.KindTimestamp},
	pgtype.TimestamptzOID: {kind: trail.KindTimestampTZ},
	pgtype.UUIDOID:        {kind: trail.KindUUID},
	pgtype.JSONOID:        {kind: trail.KindJSON},
	pgtype.JSONBOID:       {kind: trail.KindJSON},
}

func (b baseType) describe() (kind trail.Kind, size, scale int) {
	const header = 4 // VARHDRSZ, which a modifier includes
	known, ok := kinds[b.oid]
	mod := int(b.mod) - header
	switch {
	case !ok:
		return trail.KindOther, 0, 0
	case mod < 0:
	case b.oid == pgtype.VarcharOID, b.oid == pgtype.BPCharOID:
		return known.kind, mod, 0
	case b.oid == pgtype.NumericOID:
		// The scale is 11 bits with a sign: numeric(2,-3) has five digits, and numeric(2,5) too.
		size, scale = mod>>16, (mod&0x7ff^0x400)-0x400
		return known.kind, max(size, size-scale, scale), max(scale, 0)
	}
	return known.kind, known.size, 0
}
