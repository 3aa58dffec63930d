package applytest

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
)

// example is a small case with its right result. It runs in several
// modes, and most of those repeat every step that has a "#", with a number of
// their own in its place, so that there are rows enough for sets.
type example struct {
	name string
	// skip says why the example cannot run on the subject.
	skip           string
	schema, params string
	// given and want are steps that name a table and its rows, as in "t #1|a #2|b; u #1".
	given, script, want string
	// discards has each one's target and error, as in "t#1403", in any order. The "#" repeats it.
	discards string
	// counts are for table t and one copy of the script.
	counts *apply.Counts
	// abend is the error that ends the run, after so many transactions were applied.
	abend   errpolicy.Number
	applied int
}

// Serial is the tuning that defines the result.
var Serial = apply.Tuning{Serial: true, GroupOps: 1}

type mode struct {
	name   string
	copies int
	tuning apply.Tuning
}

// modes has first the two that every example runs in.
var modes = []mode{
	{"serial", 2, Serial},
	{"sets", 40, apply.Tuning{}},
	{"batched", 1, apply.Tuning{}},
	{"overlapped", 40, apply.Tuning{GroupOps: 1, Parallelism: 3}},
	{"pieces", 12, apply.Tuning{GroupBytes: 600}},
}

func (s Subject) check(t *testing.T, examples []example) {
	for _, e := range examples {
		t.Run(e.name, func(t *testing.T) {
			if e.skip != "" {
				t.Skip(e.skip)
			}
			f := s.Open(t, e.schema)
			for _, mode := range either(thorough(), modes, modes[:2]) {
				f.reset(parseContents(repeat(e.given, mode.copies)))
				g := f.Group(f.Trail(repeat(e.script, mode.copies)), e.params, mode.tuning)
				end := g.Run(t.Context())
				if found := e.differences(g.outcome(end), mode.copies, g.trail.count); len(found) > 0 {
					t.Errorf("%s, which returned %v:\n%s", mode.name, end, strings.Join(found, "\n"))
				}
			}
		})
	}
}

func (e example) differences(got outcome, copies, transactions int) []string {
	want := outcome{tables: parseContents(repeat(e.want, copies)), applied: transactions, abend: e.abend}
	if e.abend != 0 {
		want.applied, want.failed = e.applied, place{e.applied + 1, got.failed.record}
	}
	var discards, wantDiscards []string
	for _, d := range got.discards {
		discards = append(discards, d.target+"#"+strconv.Itoa(int(d.number)))
	}
	for range copies {
		wantDiscards = append(wantDiscards, strings.Fields(e.discards)...)
	}
	slices.Sort(discards)
	slices.Sort(wantDiscards)
	counts := got.counts["t"]
	got.discards, got.counts = nil, nil
	if e.counts != nil {
		var sum apply.Counts
		for range copies {
			sum.Add(*e.counts)
		}
		got.counts, want.counts = map[string]apply.Counts{"t": counts}, map[string]apply.Counts{"t": sum}
	}
	return append(got.differences(want), differ("discards", discards, wantDiscards)...)
}

// repeat makes copies of each step that has a "#", with a two-digit number in its place.
func repeat(script string, copies int) string {
	var b strings.Builder
	for _, words := range steps(script) {
		step := strings.Join(words, " ") + "\n"
		for n := range copies {
			b.WriteString(strings.ReplaceAll(step, "#", strconv.Itoa(10+n)))
			if !strings.Contains(step, "#") {
				break
			}
		}
	}
	return b.String()
}

func parseContents(script string) contents {
	c := contents{}
	for _, words := range steps(script) {
		c[words[0]] = append(c[words[0]], words[1:]...)
	}
	return c
}

// unless returns the reason to skip an example, if what it needs is lacking.
func unless(has bool, feature string) string {
	if has {
		return ""
	}
	return "this target has no " + feature
}

// either returns a if the condition holds, and else b.
func either[T any](condition bool, a, b T) T {
	if condition {
		return a
	}
	return b
}
