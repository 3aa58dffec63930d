package trail

import "time"

// State tells a value from NULL and from a column that a record leaves out.
type State uint8

// The states of a column. Absent is the zero value, and never means NULL.
const (
	Absent State = iota
	Null
	Present
)

// Value is one column of a row image. Text is empty unless State is Present,
// so two values compare with ==.
type Value struct {
	Text  string
	State State
}

// Text returns a present value.
func Text(text string) Value { return Value{Text: text, State: Present} }

// NullValue returns NULL.
func NullValue() Value { return Value{State: Null} }

// Row is a row image in its table's column order. It may be shorter than the
// table, or nil: the columns past its end are absent. Rows are shared and
// never changed once made.
type Row []Value

// At returns column i, which is absent if the row is too short to have it.
func (r Row) At(i int) Value {
	if i < len(r) {
		return r[i]
	}
	return Value{}
}

// Op says what a record is.
type Op uint8

// The operations. Their numbers are stored in trails.
const (
	OpInsert    Op = iota + 1 // After is the new row
	OpUpdate                  // After has the new values; Before, if there is one, at least the old key
	OpDelete                  // Before has at least the key
	OpTruncate                // no images
	OpCall                    // Table is the procedure's signature and After its arguments
	OpCommit                  // ends a transaction
	OpHeartbeat               // between transactions: the source had nothing more at Txn.Time
	OpDefine                  // no images: announces Table, new or altered, so that a target can follow
)

var opNames = [...]string{
	OpInsert: "insert", OpUpdate: "update", OpDelete: "delete", OpTruncate: "truncate",
	OpCall: "call", OpCommit: "commit", OpHeartbeat: "heartbeat", OpDefine: "define",
}

func (o Op) String() string {
	if o == 0 || int(o) >= len(opNames) {
		return "unknown"
	}
	return opNames[o]
}

// Txn is what the source said about one transaction.
type Txn struct {
	CSN  CSN
	XID  string
	Time time.Time
	// Mark is the capture's own note of where to resume after this
	// transaction, such as an LSN or Kafka offsets. Only its writer reads it.
	Mark string
	// Start is the position from which a reader gets the whole transaction.
	// The Reader sets it.
	Start Position
}

// Token is a named text that the source attached to a record.
type Token struct{ Name, Value string }

// Record is one entry of a trail.
type Record struct {
	Op Op
	// First is set on a transaction's first record, Last on its last before the commit.
	First, Last bool
	// Pos is where the record starts. The Reader sets it, First and Last.
	Pos Position
	// Txn is shared by all records of a transaction; a heartbeat has its own.
	Txn           *Txn
	Table         *Table
	Before, After Row
	Tokens        []Token
}

// ID tells a trail from any other, also from one made anew under its name.
// The empty ID belongs to a trail that has no file yet.
type ID string
