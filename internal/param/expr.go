package param

// Expr is an expression of COLMAP, FILTER, WHERE or PARAMS: a *Number, *String,
// *Column, *State, *Call, *Unary or *Binary. The parser checks only its
// grammar, not the names of functions or columns.
type Expr interface {
	At() Pos
}

// Number is a decimal literal as written, without a sign: 12, 0.5, .5 or 1e3.
type Number struct {
	Pos
	Text string
}

// String is a single-quoted literal, with its doubled quotes undone.
type String struct {
	Pos
	Value string
}

// Column is a name. It may be a column; a bare keyword that a function takes,
// such as NULL or RIGHTZERO; or, if quoted, a literal in the old style.
type Column struct {
	// Qualifier is what stands before the last dot: BEFORE, or a SQLEXEC's ID.
	// Its Name is empty if there is no dot.
	Qualifier Ident
	Ident
}

// State is @NULL, @PRESENT or @ABSENT.
type State struct {
	Pos
	// Name is NULL, PRESENT or ABSENT.
	Name string
}

// Call is a function call.
type Call struct {
	Pos
	// Name is in upper case, without the @.
	Name string
	Args []Expr
}

// Unary is OpNeg or OpNot, and its operand.
type Unary struct {
	Pos
	Op Operator
	X  Expr
}

// Binary is an operator and its operands. Pos is the operator's.
type Binary struct {
	Pos
	Op   Operator
	X, Y Expr
}

// Operator is an operator, in its usual spelling.
type Operator string

// The operators, from the loosest to the tightest.
const (
	OpOr  Operator = "OR"
	OpAnd Operator = "AND"
	OpNot Operator = "NOT"
	OpEq  Operator = "="
	OpNe  Operator = "<>"
	OpLt  Operator = "<"
	OpLe  Operator = "<="
	OpGt  Operator = ">"
	OpGe  Operator = ">="
	OpAdd Operator = "+"
	OpSub Operator = "-"
	OpMul Operator = "*"
	OpDiv Operator = "/"
	OpRem Operator = `\`
	OpNeg Operator = "NEG"
)
