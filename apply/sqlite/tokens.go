package sqlite

import "strings"

// token is a word, a quoted name, a string or one sign. SQLite tells of
// CHECKs, generated columns and index expressions only as SQL text.
type token struct {
	// text is unquoted.
	text       string
	quoted     bool
	start, end int
}

type tokens []token

func (t token) is(word string) bool { return !t.quoted && strings.EqualFold(t.text, word) }

// tokenize cuts SQL up as SQLite does, leaving out space and comments.
func tokenize(sql string) tokens {
	var out tokens
	for i := 0; i < len(sql); {
		start, rest := i, sql[i:]
		switch c := sql[i]; {
		case c <= ' ':
			i++
		case strings.HasPrefix(rest, "\ufeff"):
			i += len("\ufeff")
		case strings.HasPrefix(rest, "--"):
			i = after(sql, i+2, "\n")
		case strings.HasPrefix(rest, "/*"):
			i = after(sql, i+2, "*/")
		case c == '[':
			i = after(sql, i+1, "]")
			out = append(out, token{strings.TrimSuffix(sql[start+1:i], "]"), true, start, i})
		case c == '\'' || c == '"' || c == '`':
			mark := rest[:1]
			for i < len(sql) && sql[i] == c {
				i = after(sql, i+1, mark)
			}
			inner := strings.TrimSuffix(sql[start+1:i], mark)
			out = append(out, token{strings.ReplaceAll(inner, mark+mark, mark), true, start, i})
		default:
			for i++; wordByte(c) && i < len(sql) && wordByte(sql[i]); {
				i++
			}
			out = append(out, token{sql[start:i], false, start, i})
		}
	}
	return out
}

// after returns the offset that follows the next end mark, or the end of sql.
func after(sql string, from int, end string) int {
	if n := strings.Index(sql[from:], end); n >= 0 {
		return from + n + len(end)
	}
	return len(sql)
}

func wordByte(c byte) bool {
	return c >= 0x80 || c == '_' || c == '$' || '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'z'
}

// group returns the tokens from the first opening parenthesis to its partner, both included.
func (ts tokens) group() tokens {
	start, depth := 0, 0
	for i, t := range ts {
		switch {
		case t.is("("):
			if depth++; depth == 1 {
				start = i
			}
		case t.is(")"):
			if depth--; depth == 0 {
				return ts[start : i+1]
			}
		}
	}
	return nil
}

// items cuts a group at its own commas.
func (ts tokens) items() []tokens {
	var out []tokens
	start, depth := 1, 0
	for i, t := range ts {
		if t.is("(") {
			depth++
		}
		if depth == 1 && (t.is(",") || t.is(")")) {
			out = append(out, ts[start:i])
			start = i + 1
		}
		if t.is(")") {
			depth--
		}
	}
	return out
}

// index returns the place of the first run of these words, or -1.
func (ts tokens) index(words ...string) int {
next:
	for i := 0; i+len(words) <= len(ts); i++ {
		for j, word := range words {
			if !ts[i+j].is(word) {
				continue next
			}
		}
		return i
	}
	return -1
}
