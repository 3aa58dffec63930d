package discard

import (
	"bufio"
	"bytes"
	"crypto/sha256"
	"io"
	"math"
	"strconv"
)

// tailSize is how much of a file's end is looked at to see whether it is ahead of the target.
const tailSize = 1 << 20

var entryStart, idLabel = []byte("\nCurrent time: "), []byte(", discard id ")

// ahead holds the entries that the file has and the target has not. There are
// some after the target was restored to a backup, and the group then makes them again.
type ahead map[[sha256.Size]byte]struct{}

// fingerprint covers all of an entry but the time at which it was made.
func fingerprint(text []byte) [sha256.Size]byte {
	_, rest, _ := bytes.Cut(text, []byte(","))
	return sha256.Sum256(rest)
}

func (a ahead) has(text []byte) (found bool) {
	if len(a) > 0 {
		_, found = a[fingerprint(text)]
	}
	return found
}

// readAhead finds the entries that follow the file's last with an ID below next.
func readAhead(out *output, next int64) (ahead, error) {
	found, anchored, err := scanAhead(out, max(out.size-tailSize, 0), next)
	if err == nil && !anchored && out.size > tailSize {
		found, _, err = scanAhead(out, 0, next)
	}
	return found, err
}

// scanAhead also reports whether it met an ID below next.
func scanAhead(out *output, from, next int64) (found ahead, anchored bool, err error) {
	found = ahead{}
	entries := bufio.NewScanner(io.NewSectionReader(out.file, from, out.size-from))
	entries.Buffer(make([]byte, bufferSize), math.MaxInt)
	entries.Split(splitEntries)
	for entries.Scan() {
		if id := idOf(entries.Bytes()); 0 < id && id < next {
			clear(found)
			anchored = true
		} else {
			found[fingerprint(entries.Bytes())] = struct{}{}
		}
	}
	return found, anchored, entries.Err()
}

func splitEntries(data []byte, atEOF bool) (int, []byte, error) {
	if len(data) == 0 {
		return 0, nil, nil
	}
	if n := bytes.Index(data[1:], entryStart) + 1; n > 0 {
		return n, data[:n], nil
	}
	if atEOF {
		return len(data), data, nil
	}
	return 0, nil, nil
}

// idOf returns the ID that an entry shows, or 0.
func idOf(text []byte) int64 {
	rest, whole := bytes.CutPrefix(text, entryStart)
	if !whole {
		return 0
	}
	line, _, _ := bytes.Cut(rest, []byte("\n"))
	_, digits, _ := bytes.Cut(line, idLabel)
	id, _ := strconv.ParseInt(string(digits), 10, 64)
	return id
}
