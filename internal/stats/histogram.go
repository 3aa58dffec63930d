package stats

import "slices"

// The upper bounds of the histograms' buckets.
var (
	batchBounds   = []float64{1, 10, 100, 1_000, 10_000, 100_000, 1_000_000}
	secondsBounds = []float64{.001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 10, 60}
)

// Histogram is a distribution in Prometheus's form: Counts[i] is how many of
// the Count values were at most Bounds[i].
type Histogram struct {
	Bounds []float64 `json:"bounds"`
	Counts []uint64  `json:"counts"`
	Count  uint64    `json:"count"`
	Sum    float64   `json:"sum"`
}

// withBounds returns h if it has these buckets, and otherwise an empty histogram that does.
func (h Histogram) withBounds(bounds []float64) Histogram {
	if slices.Equal(h.Bounds, bounds) && len(h.Counts) == len(bounds) {
		return h
	}
	return Histogram{Bounds: bounds, Counts: make([]uint64, len(bounds))}
}

func (h *Histogram) observe(value float64) {
	h.Count++
	h.Sum += value
	for i, bound := range h.Bounds {
		if value <= bound {
			h.Counts[i]++
		}
	}
}
