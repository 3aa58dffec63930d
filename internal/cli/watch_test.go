package cli

import (
	"testing"
	"time"

	"github.com/cairn-cdc/cairn/internal/group"
)

func TestProgressLine(t *testing.T) {
	var speeds meter
	now := time.Now()
	for _, step := range []struct {
		records, backlog int64
		want             string
	}{
		{0, 1000, "[                    ]   0%  0 records, 0/s, unknown left"},
		{5000, 750, "[=====               ]  25%  5,000 records, 2,500/s, 00:00:06 left"},
		{20000, 0, "[====================] 100%  20,000 records, 5,000/s, 00:00:00 left"},
	} {
		s := group.Status{Records: step.records, BacklogBytes: step.backlog}
		s.State = group.Running
		if got := progressLine(speeds.add(s, now), 1000); got != step.want {
			t.Errorf("got %q, want %q", got, step.want)
		}
		now = now.Add(2 * time.Second)
	}
}
