package group

import (
	"strings"

	"github.com/cairn-cdc/cairn/internal/stats"
)

// verb names a request to a group's process.
type verb string

const (
	verbStatus        verb = "STATUS"
	verbStats         verb = "STATS"
	verbResetStats    verb = "STATS RESET"
	verbResetFailures verb = "RESET FAILURES"
	verbStop          verb = "STOP"
	verbForceStop     verb = "FORCESTOP"
	verbReport        verb = "REPORT"
	verbRefresh       verb = "REFRESH"
	verbHandle        verb = "HANDLECOLLISIONS"
	verbNoHandle      verb = "NOHANDLECOLLISIONS"
)

type request struct {
	Verb verb `json:"verb"`
	// Table is the pattern of the tables that a request is for.
	Table string `json:"table,omitempty"`
}

// reply always has the status after the request, and for verbStats the counters.
type reply struct {
	Status Status         `json:"status"`
	Stats  stats.Snapshot `json:"stats,omitzero"`
}

func (r request) String() string { return strings.TrimSpace(string(r.Verb) + " " + r.Table) }
