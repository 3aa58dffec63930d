package applytest

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

const (
	defaultSeeds = 8
	// tunings is how many batched runs each history gets.
	tunings = 3
)

func seeds(t *testing.T) (first, last uint64) {
	text := os.Getenv("CAIRN_SEEDS")
	if text == "" {
		return 1, defaultSeeds
	}
	if _, err := fmt.Sscanf(either(strings.Contains(text, "-"), text, "1-"+text), "%d-%d", &first, &last); err != nil {
		t.Fatalf("CAIRN_SEEDS is %q, and should be like 200 or 17-20", text)
	}
	return first, last
}

// property holds every way of cutting up the work to one result.
func (s Subject) property(t *testing.T) {
	first, last := seeds(t)
	for seed := first; seed <= last; seed++ {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			// The planner cannot tell rows apart by a float, and has to take another way.
			floatKeys := seed%4 == 3
			f := s.Open(t, strings.ReplaceAll(modelSchema, "{key}", either(floatKeys, "DOUBLE PRECISION", "INTEGER")))
			sources := map[*shape]*trail.Table{}
			for _, table := range []*shape{parent, child, item, pair, word, heap, stock} {
				sources[table] = f.source(table.name)
			}
			h := newHistory(seed, sources, s.IgnoresLengths)
			tr := f.Trail("")
			tr.write(h.transactions)
			s.compare(h, f, tr)
		})
	}
}

func (s Subject) compare(h *history, f *Fixture, tr *Trail) {
	f.reset(h.given)
	g := f.Group(tr, h.params(), Serial)
	end := g.Run(f.Context())
	serial := g.outcome(end)
	if found := serial.differences(h.outcome); len(found) > 0 {
		f.Errorf("serial apply, which returned %v, differs from the model:\n%s%s", end, strings.Join(found, "\n"), h.explain(serial))
	}
	for range tunings {
		f.reset(h.given)
		g := f.Group(tr, h.params(), h.tuning())
		tuning := g.Config.Tuning
		killed, end := h.interrupted(g)
		got := g.outcome(end)
		if killed {
			// A commit that is cut short may take effect and never be reported.
			got.counts, got.errors = serial.counts, serial.errors
		}
		found := append(got.differences(serial), differ("discard file", got.journal, serial.journal)...)
		if !maps.Equal(got.errors, serial.errors) {
			found = append(found, fmt.Sprintf("errors: got %v, want %v", got.errors, serial.errors))
		}
		if causes := slices.DeleteFunc(g.Fallbacks(), s.excuses); h.clean && !h.reuses && !killed && len(causes) > 0 {
			found = append(found, fmt.Sprintf("a clean history fell back %d times, first for: %v", len(causes), causes[0]))
		}
		if len(found) > 0 {
			f.Errorf("%+v, which returned %v, differs from serial apply:\n%s%s", tuning, end, strings.Join(found, "\n"), h.explain(got))
		}
	}
}

// excuses reports whether a clean history may fall back for a cause. Where the database
// enforces foreign keys, the planner keeps source order only once its own has failed.
func (s Subject) excuses(cause error) bool {
	err, ok := errors.AsType[*apply.Error](cause)
	return ok && s.KeysAtOnce && (err.Code.Number == errpolicy.ParentMissing || err.Code.Number == errpolicy.ChildrenExist)
}

func (h *history) tuning() apply.Tuning {
	return apply.Tuning{
		Serial:        h.oneIn(10),
		GroupOps:      pick(h.dice, 0, 3, 20, 60, 200),
		GroupBytes:    pick(h.dice, 0, 0, 0, 500, 4000),
		StatementRows: pick(h.dice, 0, 0, 1, 7),
		Parallelism:   1 + h.IntN(4),
	}
}

// interrupted runs a group to its end, through stops and kills that come after random commits.
func (h *history) interrupted(g *Group) (killed bool, end error) {
	for range pick(h.dice, 0, 0, 1, 3) {
		ctx, kill := context.WithCancel(g.fixture.Context())
		stop, left, kills := make(chan struct{}), 1+h.IntN(6), h.oneIn(3)
		interrupt := either(kills, kill, sync.OnceFunc(func() { close(stop) }))
		g.Config.Stop = stop
		g.OnCommit = func(apply.Commit) {
			if left--; left == 0 {
				go interrupt()
			}
		}
		end = g.Run(ctx)
		cut := ctx.Err() != nil
		kill()
		if killed = killed || cut; end != nil && !cut {
			return killed, end
		}
	}
	g.Config.Stop, g.OnCommit = nil, nil
	return killed, g.Run(g.fixture.Context())
}

// explain shows the settings and the trail, when only one seed was asked for.
func (h *history) explain(got outcome) string {
	if first, last, _ := strings.Cut(os.Getenv("CAIRN_SEEDS"), "-"); first != last || first == "" {
		return ""
	}
	var b strings.Builder
	fmt.Fprintf(&b, "\n%s\ngiven %v\ndiscards %v\n", h.params(), h.given, got.discards)
	for i, txn := range h.transactions {
		for j, rec := range txn {
			fmt.Fprintf(&b, "%v %s %s %s %s\n", place{i + 1, j + 1}, rec.Op, rec.Table.Name.Table, spell(rec.Before), spell(rec.After))
		}
	}
	return b.String()
}
