package param

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// levels has the binary operators by precedence, the loosest first, and in
// each level the longer spellings first.
var levels = [][]Operator{
	{OpOr},
	{OpAnd},
	{OpNe, "!=", OpLe, OpGe, OpEq, OpLt, OpGt},
	{OpAdd, OpSub},
	{OpMul, OpDiv, OpRem},
}

// comparisons is the level above which NOT binds.
const comparisons = 2

// sqlHabits says what to write in the place of SQL's operators.
var sqlHabits = map[string]string{
	"IS":      "write column = @NULL or column <> @NULL, or use @COLTEST",
	"IN":      "use @VALONEOF (column, a, b), or join tests with OR",
	"LIKE":    "use @STRFIND or @STRNCMP in a FILTER",
	"BETWEEN": "write two comparisons joined by AND",
}

func (p *parser) expr() Expr {
	x := p.binary(0)
	if hint, ok := sqlHabits[p.word()]; ok && !strings.HasPrefix(p.afterWord(), "=") {
		p.fail(p.word()+" is SQL, and not an operator here", hint)
	}
	if strings.HasPrefix(p.ahead(), "||") {
		p.fail("|| is SQL, and not an operator here", "use @STRCAT (a, b)")
	}
	return x
}

func (p *parser) binary(level int) Expr {
	if level == len(levels) {
		return p.unary()
	}
	if at := p.here(); level == comparisons && p.word() == "NOT" {
		p.takeOperator(len("NOT"))
		return &Unary{at, OpNot, p.binary(level)}
	}
	x := p.binary(level + 1)
	for {
		at := p.here()
		i := slices.IndexFunc(levels[level], p.atOperator)
		if i < 0 {
			return x
		}
		op := levels[level][i]
		p.takeOperator(len(op))
		if op == "!=" {
			op = OpNe
		}
		x = &Binary{at, op, x, p.binary(level + 1)}
	}
}

func (p *parser) atOperator(op Operator) bool {
	if op == OpAnd || op == OpOr {
		return strings.EqualFold(prefix(p.ahead(), isWordRune), string(op))
	}
	return strings.HasPrefix(p.ahead(), string(op))
}

func (p *parser) takeOperator(size int) {
	if p.operators++; p.operators > maxOperators {
		p.giveUp(p.here(), fmt.Sprintf("the statement has more than %d operators", maxOperators), "")
	}
	p.take(size)
}

func (p *parser) unary() Expr {
	at := p.here()
	switch p.peek() {
	case '-':
		p.takeOperator(1)
		return &Unary{at, OpNeg, p.unary()}
	case '+':
		p.takeOperator(1)
		return p.unary()
	default:
		return p.operand()
	}
}

var numberText = regexp.MustCompile(`^(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,4})?`)

func (p *parser) operand() Expr {
	at, r := p.here(), p.peek()
	switch {
	case r == '(':
		var x Expr
		p.parens(func() { x = p.expr() })
		return x
	case r == '\'':
		return &String{at, p.quoted()}
	case r == '"' && quotedLen(p.ahead()) == len(`""`):
		return &String{at, p.quoted()} // no column has an empty name
	case r == '@':
		return p.call()
	case isDigit(r) || r == '.':
		text := numberText.FindString(p.ahead())
		if text == "" || prefix(p.src.rest[len(text):], isWordRune) != "" {
			p.fail("expected a number, found "+p.found(), "put double quotes around a column whose name starts with a digit")
		}
		return &Number{at, p.take(len(text))}
	case p.atNextMap():
		p.expected("an expression")
	}
	return p.column()
}

func (p *parser) column() Expr {
	c := &Column{Ident: p.ident("an expression")}
	for strings.HasPrefix(p.src.rest, ".") {
		p.take(1)
		c.Qualifier, c.Ident = c.Ident, p.ident("a column's name")
	}
	if p.peek() == '(' && !c.Quoted {
		p.failAt(c.Pos, "a function's name starts with @", fmt.Sprintf("write @%.64s", strings.ToUpper(c.Name)))
	}
	return c
}

func (p *parser) call() Expr {
	at := p.here()
	p.take(1)
	c := &Call{Pos: at, Name: p.word()}
	if c.Name == "" {
		p.expected("a function's name")
	}
	p.takeWord()
	if p.peek() != '(' {
		if c.Name == "NULL" || c.Name == "PRESENT" || c.Name == "ABSENT" {
			return &State{at, c.Name}
		}
		return c
	}
	p.parens(func() {
		for more := p.peek() != ')'; more; more = p.char(',') {
			c.Args = append(c.Args, p.expr())
		}
	})
	return c
}

// assignment reads name = expression.
func (p *parser) assignment(what string) Assignment {
	name := p.ident(what)
	if !p.char('=') {
		p.fail(fmt.Sprintf(`expected "=" after %.64s, found %s`, name, p.found()), Suggest(name.Name, []string{"USEDEFAULTS"}))
	}
	return Assignment{name, p.expr()}
}
