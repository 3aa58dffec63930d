package timetext

import (
	"cmp"
	"sync/atomic"
	"time"
)

// chosen stands in for time.Local, which cannot be changed safely once a process runs.
var chosen atomic.Pointer[time.Location]

// Local returns the zone of the times that a MAP writes: the one given to SetLocal, or else the process's.
func Local() *time.Location { return cmp.Or(chosen.Load(), time.Local) }

// SetLocal changes Local for the whole process.
func SetLocal(zone *time.Location) { chosen.Store(zone) }
