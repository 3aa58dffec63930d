package apply

import "github.com/cairn-cdc/cairn/trail"

// Verb says what a statement does.
type Verb uint8

// The verbs.
const (
	Insert        Verb = iota // each row's New goes into Set; the other columns get their defaults
	Update                    // each row finds one row, and gives it New's values for Set, which is not empty
	Delete                    // each row finds one row, and deletes it
	ExpectPresent             // each row finds a row
	ExpectAbsent              // no row finds one
	Truncate                  // empties Tables together
	Call                      // calls the procedure Table for each row, with New's values for the arguments in Set
)

// Statement is one operation on any number of rows of one shape. No two of
// them find the same row. Inserts are made in the order given; other rows in any.
type Statement struct {
	Verb  Verb
	Table *Table
	Set   []int
	Where
	Rows   []Write
	Tables []*Table
}

// Where says how a row image finds a row.
type Where struct {
	// Match columns equal the image's values, which are not NULL.
	Match []int
	// Guard columns equal the image's values, NULL being equal to NULL.
	Guard []int
	// Unique says that Match covers a unique key. Otherwise several rows may
	// qualify, of which exactly one is taken.
	Unique bool
}

// Write is one row of a statement. Both images are in the table's column order.
type Write struct {
	// Old has the values for Match and Guard, and New those for Set.
	Old, New trail.Row
	// cause is the last operation that went into the write.
	cause *op
}

// Lookup asks for some columns of the rows that Keys find.
type Lookup struct {
	Table *Table
	Where
	Keys    []trail.Row
	Columns []int
	// Lock keeps others from changing the rows until the transaction ends.
	Lock bool
}

// Scan asks for some columns, at their places in the table, of all rows that meet Conditions.
type Scan struct {
	Table      *Table
	Columns    []int
	Conditions []Condition
	OrderBy    []int
	// Limit is the most rows to return; 0 means all.
	Limit int
}

// Condition compares a column with a value.
type Condition struct {
	Column int
	Is     Comparison
	Value  string
}

// Comparison is one of SQL's comparison operators, as SQL spells it.
type Comparison string

// The comparisons.
const (
	Equal       Comparison = "="
	LessThan    Comparison = "<"
	GreaterThan Comparison = ">"
)

// Query is SQLEXEC's statement or procedure. Values are always bound.
type Query struct {
	// Parts is the SQL, cut at its placeholders: Args[i] goes after Parts[i].
	Parts []string
	// Procedure is called instead, with Args by name, if it is set. The result
	// has its OUT arguments, and a function's value as RETURN_VALUE.
	Procedure trail.Name
	Args      []Argument
}

// Argument is a value for a Query.
type Argument struct {
	Name  string
	Value trail.Value
}

// Result is the first row of a Query. Row is nil if there was none.
type Result struct {
	Columns []trail.Column
	Row     trail.Row
}

// Audit asks whether rows break one constraint: Key, on its child table, or else Unique, on Table.
type Audit struct {
	Key    *ForeignKey
	Table  *Table
	Unique *Unique
	// By are the columns by which Values find the rows to test, NULL being
	// equal to nothing. Each of Values is in By's order. No columns means all rows.
	By     []Column
	Values []trail.Row
}

// Definition is a change to the schema. Columns are as a source describes
// them, and the target chooses its closest types. A column's Type is used only
// if the target knows it as a type, and never reaches SQL as it is.
type Definition struct {
	Action  DefineAction
	Table   trail.Name
	Columns []trail.Column
}

// DefineAction says what a Definition does.
type DefineAction uint8

// The changes that cairn can make to a schema.
const (
	CreateTable DefineAction = iota // with the Key columns as primary key; nothing if the table exists
	AddColumn                       // existing rows get its Backfill
	WidenColumn                     // to the column's type, if that loses nothing
)
