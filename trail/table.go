package trail

// Name is a table's or a procedure's name, spelled as its database spells it.
// Catalog and Schema may be empty.
type Name struct {
	Catalog, Schema, Table string
}

// String returns schema.table, for people and for metrics; never for SQL.
func (n Name) String() string {
	if n.Schema == "" {
		return n.Table
	}
	return n.Schema + "." + n.Table
}

// Kind is a column's family of types, which fixes how its values are spelled.
// The spellings are PostgreSQL's under ISO dates and UTC.
type Kind uint8

// The kinds. Their numbers are stored in trails.
const (
	KindUnknown     Kind = iota // the source gave no type: the target's column decides
	KindText                    // UTF-8
	KindChar                    // UTF-8, padded with spaces that do not count
	KindBool                    // t or f; true and false are read too
	KindInt                     // -12
	KindDecimal                 // -12.50, NaN
	KindFloat                   // 1.5e+20, NaN, Infinity
	KindBytes                   // \x00ff
	KindDate                    // 2027-01-02, infinity
	KindTime                    // 10:00:00.25
	KindTimestamp               // 2027-01-02 10:00:00.25
	KindTimestampTZ             // 2027-01-02 10:00:00.25+00
	KindUUID                    // lower-case hex, with hyphens
	KindJSON                    // the document's text
	KindOther                   // the source's own text; Column.Type names the type
)

// Column describes one column of a source table, or one argument of a procedure.
type Column struct {
	Name string
	Kind Kind
	// Type is the source's own spelling, such as "numeric(10,2)", or empty.
	Type string
	// Size is the most characters, digits or (for an integer or float) bytes
	// that a value can have; 0 means unknown or unlimited.
	Size int
	// Scale is the digits after the point of a decimal whose Size is known.
	Scale   int
	NotNull bool
	// Key marks the columns by which the source identifies a row.
	Key bool
	// Backfill is what the source gave to the rows that existed when the
	// column was added. It is absent if that is unknown or was not a constant.
	Backfill Value
}

// Table is a source table's definition. It never changes once it is in use: a
// change of shape is a new Table. A Reader returns the same pointer for as
// long as a definition stays the same, so the pointer can key a cache.
type Table struct {
	// Name is the table's name; for a partition, that of its topmost parent.
	Name    Name
	Columns []Column
	// FullBefore says that updates and deletes carry the whole old row.
	FullBefore bool
	// Partition is set only on a truncate that empties one partition of Name.
	Partition Name
	// Procedure marks the signature of a procedure, used by OpCall records.
	Procedure bool
	Traits    Traits
}

// Traits say what a stream from another tool leaves unsaid about a table. Their numbers are stored in trails.
type Traits uint8

// The traits.
const (
	// Partial says that the source may have columns that have not been seen yet.
	Partial Traits = 1 << iota
	// Encoded says that an untyped or plain text column may hold a time as a count, or bytes or a decimal as base64.
	Encoded
	// OmitsNulls says that inserts and old images leave out the columns that are NULL.
	OmitsNulls
)

var kindNames = [...]string{
	KindUnknown: "unknown", KindText: "text", KindChar: "char", KindBool: "bool", KindInt: "int",
	KindDecimal: "decimal", KindFloat: "float", KindBytes: "bytes", KindDate: "date", KindTime: "time",
	KindTimestamp: "timestamp", KindTimestampTZ: "timestamptz", KindUUID: "uuid", KindJSON: "json", KindOther: "other",
}

func (k Kind) String() string { return kindNames[min(k, KindOther)] }

// BitString is the Type of an imported string of bits, which is also a number in base 2.
const BitString = "bit varying"
