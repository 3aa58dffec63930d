package capture

import "github.com/cairn-cdc/cairn/trail"

// Open returns the trail with a prefix (EXTTRAIL), in cairn's format or GoldenGate's.
// It reads nothing yet, and the trail need not exist.
func Open(prefix string) trail.Trail { return trail.Native{Layout: trail.Layout{Path: prefix}} }

// OpenFile returns one file (EXTFILE), in either format, as a trail whose only seqno is 0.
func OpenFile(path string) trail.Trail {
	return trail.Native{Layout: trail.Layout{Path: path, Lone: true}}
}
