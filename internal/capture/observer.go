package capture

import (
	"time"

	"github.com/cairn-cdc/cairn/trail"
)

// DefaultHeartbeat is how often an Extract writes a heartbeat if HEARTBEATINTERVAL is not given.
const DefaultHeartbeat = time.Second

// Observer hears what an Extract does. Its methods are called from one
// goroutine at a time, and must return quickly.
type Observer interface {
	// Synced reports what has become durable in the trail since the last call, be it only a heartbeat.
	Synced(s Sync)
	// Progress reports what the Extract is working on or waiting for, when that changes.
	Progress(p Progress)
	// Held reports how many bytes of its log the source keeps for this Extract.
	Held(bytes int64)
}

// Sync is what one sync of the trail made durable.
type Sync struct {
	// Position is the trail's end.
	Position trail.Position
	// CSN is the last transaction's, or empty if this session has written none.
	CSN trail.CSN
	// Time is the source's time up to which the trail is complete. Its age is the Extract's lag.
	Time         time.Time
	Transactions int64
	// Excluded counts the transactions that EXCLUDETAG left out.
	Excluded int64
	Tables   []TableCounts
}

// TableCounts are the records written for one table. Loaded rows count as inserts.
type TableCounts struct {
	Table                                trail.Name
	Inserts, Updates, Deletes, Truncates int64
}

// Progress is an Extract's state between syncs. The zero value means that it follows its source.
type Progress struct {
	// Message is a line for a status display, such as "loading public.t (table 2 of 9): 80000 rows".
	Message string
	// Loading says that tables are being copied to the trail.
	Loading bool
	// Starting says that capture has not begun, so a change made now may never reach the trail.
	Starting bool
}
