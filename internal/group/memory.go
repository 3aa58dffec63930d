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

// limitMemory lets the heap grow fivefold between collections, up to a soft
// limit. GOGC and GOMEMLIMIT override it.
func limitMemory(f *param.File) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(400)
	}
	limit := int64(memoryLimit)
	if _, embedded := sqlite.Path(string(f.Login.Database.Value)); embedded {
		limit = sqliteMemoryLimit
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(limit)
	}
}
