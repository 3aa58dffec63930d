package mapping_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
)

const (
	orderColumns = "id bigint key, first text, last text, price money, qty int, state text, at timestamp"
	orderUpdate  = "update 123456|Ada|Lovelace|19.99|3|open|2027-01-02 10:00:00"
	orderColMap  = `MAP s.t, TARGET d.t, FILTER (qty > 0),
		COLMAP (USEDEFAULTS, name = @STRCAT(first, ' ', last), total = price * qty,
		state = @STRUP(state), size = @IF(qty > 10, 'large', 'small'), net = @COMPUTE(price / 4 + 1));`
)

// mapOnce returns a function that maps one update.
func mapOnce(tb testing.TB, text, source, target string) func() []apply.Change {
	r := bind(tb, text, "s.t:"+source, "d.t:"+target)[0]
	ctx, rec, changes := tb.Context(), record(r.Source, orderUpdate), make([]apply.Change, 0, 1)
	return func() []apply.Change {
		out, err := r.Transform.Map(ctx, changes, rec, apply.Env{})
		if err != nil || len(out) != 1 {
			tb.Fatalf("%d changes, error %v", len(out), err)
		}
		return out
	}
}

func manyMaps(n int) string {
	var b strings.Builder
	for i := 1; i < n; i++ {
		fmt.Fprintf(&b, "MAP s.t%d, TARGET d.t%[1]d;\n", i)
	}
	return b.String() + plainMap
}

var workloads = []struct {
	name, text, source, target string
	allocations                float64
}{
	{"plain", plainMap, orderColumns, orderColumns, 0},
	{"1000 MAPs", manyMaps(1000), orderColumns, orderColumns, 0},
	{"no definition", plainMap, "id, first, last, price, qty, state, at", orderColumns, 0},
	{"filter", "MAP s.t, TARGET d.t, WHERE (qty > 0 AND state = 'open');", orderColumns, orderColumns, 0},
	{"reordered", plainMap, orderColumns, "own text, " + orderColumns, 1},
	{"COLMAP", orderColMap, orderColumns, orderColumns + ", name text, total money, size text, net money", 1},
}

func TestAllocations(t *testing.T) {
	for _, w := range workloads {
		once := mapOnce(t, w.text, w.source, w.target)
		// The race detector makes sync.Pool drop some frames, so the best of several runs counts.
		best := w.allocations + 1
		for range 20 {
			best = min(best, testing.AllocsPerRun(1, func() { once() }))
		}
		if best > w.allocations {
			t.Errorf("%s allocates more than %v times a record", w.name, w.allocations)
		}
	}
}

func BenchmarkMap(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			once := mapOnce(b, w.text, w.source, w.target)
			b.ReportAllocs()
			for b.Loop() {
				once()
			}
		})
	}
}
