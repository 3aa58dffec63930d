package mapping

import (
	"slices"
	"strconv"
	"strings"
)

// pair is a source column and a target column that gets it by default.
type pair struct{ from, to int }

// pairs returns the columns of the same name and, for the target columns that have no namesake, those of COLMATCH.
// Its NAMES beat its prefixes and suffixes, which are only for source columns that have no namesake either.
func (b *binder) pairs() []pair {
	var pairs []pair
	namesakes, rules := b.namesakes(), b.statement.ColMatch
	for from, to := range namesakes {
		if to >= 0 {
			pairs = append(pairs, pair{from, to})
		}
	}
	for to, target := range b.target.Columns {
		if slices.Contains(namesakes, to) {
			continue
		}
		var named, stemmed []pair
		for from, source := range b.source.Columns {
			switch stem, other := rules.Stem(source.Name), rules.Stem(target.Name); {
			case rules.Pairs(target.Name, source.Name):
				named = append(named, pair{from, to})
			case namesakes[from] < 0 && (stem != source.Name || other != target.Name) && strings.EqualFold(stem, other):
				stemmed = append(stemmed, pair{from, to})
			}
		}
		if named == nil {
			named = stemmed
		}
		pairs = append(pairs, named...)
	}
	return pairs
}

// refuseDoubtfulPairs notes a problem for each target column that COLMATCH gives two source columns.
func (b *binder) refuseDoubtfulPairs() {
	for to, f := range b.feeds {
		if f.copied() && len(f.columns) > 1 && !b.source.Procedure {
			b.fail(b.statement.Pos, "choose one in a COLMAP", "COLMATCH pairs column %s of %s with both %s and %s",
				b.target.Columns[to].Name, b.target.Name, b.source.Columns[f.columns[0]].Name, b.source.Columns[f.columns[1]].Name)
		}
	}
}

// namesakes returns the target column of the same name for each source column, or
// -1. Exact names pair first. A procedure's unnamed arguments pair by position.
func (b *binder) namesakes() []int {
	exact, folded := map[string]int{}, map[string][]int{}
	for i, c := range b.target.Columns {
		exact[c.Name] = i
		folded[strings.ToLower(c.Name)] = append(folded[strings.ToLower(c.Name)], i)
	}
	pairs, taken := slices.Repeat([]int{-1}, len(b.source.Columns)), map[int]bool{}
	for i, c := range b.source.Columns {
		if to, ok := exact[c.Name]; ok && c.Name != "" {
			pairs[i], taken[to] = to, true
		} else if n := position(c.Name, i); b.source.Procedure && n >= 0 && n < len(b.target.Columns) {
			pairs[i] = n
		}
	}
	for i, c := range b.source.Columns {
		free := slices.DeleteFunc(slices.Clone(folded[strings.ToLower(c.Name)]), func(to int) bool { return taken[to] })
		if pairs[i] < 0 && len(free) == 1 {
			pairs[i], taken[free[0]] = free[0], true
		}
	}
	return pairs
}

// position returns the place, from 0, of an argument that has no name or one such as $1; otherwise -1.
func position(name string, index int) int {
	if name == "" {
		return index
	}
	n, _ := strconv.Atoi(strings.TrimPrefix(name, "$")) // 0 for any other name
	return n - 1
}

// unpaired returns the source columns that no target column gets by default.
func (b *binder) unpaired() []int {
	var columns []int
	pairs := b.pairs()
	for from := range b.source.Columns {
		if !slices.ContainsFunc(pairs, func(p pair) bool { return p.from == from }) {
			columns = append(columns, from)
		}
	}
	return columns
}

// lacking returns the source columns that would be lost because the target lacks them. A COLMAP permits that.
func (b *binder) lacking() []int {
	if b.statement.ColMap != nil {
		return nil
	}
	return b.unpaired()
}
