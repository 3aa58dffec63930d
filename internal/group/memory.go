package group

import (
	"os"
	"runtime/debug"

	"github.com/cairn-cdc/cairn/apply/sqlite"
	"github.com/cairn-cdc/cairn/internal/param"
)

// The soft limits that keep resident memory under 256 MB. SQLite's page cache lies outside Go's heap.
const (
	memoryLimit       = 190 << 20
	sqliteMemoryLimit = 135 << 20
)

// limitMemory paces the collector for a group's process.
func limitMemory(f *param.File) {
	if _, embedded := sqlite.Path(string(f.Login.Database.Value)); embedded {
		paceCollector(sqliteMemoryLimit)
	} else {
		paceCollector(memoryLimit)
	}
}

// PaceForScan paces the collector for a command that reads through a trail.
// With so little kept, Go's default would spend most of the time collecting.
func PaceForScan() { paceCollector(memoryLimit) }

// paceCollector lets the heap grow fivefold between collections, up to a soft
// limit. GOGC and GOMEMLIMIT override it.
func paceCollector(limit int64) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit)
	}
}
