package param

import "slices"

// ColMatch is the COLMATCH rules that are in force for a MAP.
type ColMatch struct {
	Names              []NamePair
	Prefixes, Suffixes []Ident
}

// NamePair is COLMATCH NAMES.
type NamePair struct{ Target, Source Ident }

// Pairs says whether a NAMES rule gives a source column to a target column.
func (m ColMatch) Pairs(target, source string) bool {
	return slices.ContainsFunc(m.Names, func(n NamePair) bool { return n.Target.Is(target) && n.Source.Is(source) })
}

// Stem returns a column's name without the first prefix and the first suffix that it has.
func (m ColMatch) Stem(name string) string {
	for _, prefix := range m.Prefixes {
		if n := len(prefix.Name); n < len(name) && prefix.Is(name[:n]) {
			name = name[n:]
			break
		}
	}
	for _, suffix := range m.Suffixes {
		if n := len(name) - len(suffix.Name); n > 0 && suffix.Is(name[n:]) {
			return name[:n]
		}
	}
	return name
}

func (p *parser) colMatch() {
	m := &p.matches
	switch p.choose("NAMES", "PREFIX", "SUFFIX", "RESET") {
	case "NAMES":
		target := p.ident("a target column")
		if !p.char('=') {
			p.expected(`"=" and a source column`)
		}
		m.Names = append(m.Names, NamePair{target, p.ident("a source column")})
	case "PREFIX":
		m.Prefixes = append(m.Prefixes, p.ident("a prefix"))
	case "SUFFIX":
		m.Suffixes = append(m.Suffixes, p.ident("a suffix"))
	default:
		*m = ColMatch{}
	}
}
