package jsonin

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/cairn-cdc/cairn/trail"
)

// position is a place in a source's log, most significant part first. The zero position is none.
type position [2]uint64

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p[0], q[0]), cmp.Compare(p[1], q[1]))
}

// note spells a position for a transaction's Mark.
func (p position) note(format string) string {
	if p == (position{}) {
		return ""
	}
	b := append(append(make([]byte, 0, 64), format...), ':')
	return string(strconv.AppendUint(append(strconv.AppendUint(b, p[0], 10), ':'), p[1], 10))
}

// noted is the reverse of note. Another format's note has no position.
func noted(note, format string) position {
	rest, ok := strings.CutPrefix(note, format+":")
	if !ok {
		return position{}
	}
	major, minor, _ := strings.Cut(rest, ":")
	return position{whole(major, 10), whole(minor, 10)}
}

// whole reads a number, and takes anything else for 0.
func whole(text string, base int) uint64 {
	if text == "" {
		return 0
	}
	n, _ := strconv.ParseUint(text, base, 64)
	return n
}

// mark returns the next transaction's Mark. A lane's note may end in a slash and the straggler.
func (s *Sink) mark(reach Reach) string {
	note := s.high.note(s.format)
	if s.lane == nil {
		return cmp.Or(note, s.w.Last().Mark)
	}
	if s.straggler != 0 {
		note += "/" + strconv.FormatUint(s.straggler, 16)
	}
	return s.lane.Mark(note, reach)
}

// resume finds out how far the trail has got in a format.
func (s *Sink) resume(format string) {
	note := s.w.Last().Mark
	if s.lane != nil {
		var straggler string
		note, straggler, _ = strings.Cut(s.lane.Note, "/")
		s.straggler = whole(straggler, 16)
	}
	s.format, s.high = format, noted(note, format)
}

// Reach says whether a commit covers the message that is being decoded.
type Reach uint8

// The reaches.
const (
	Before  Reach = iota // that message starts the next transaction
	Through              // it is the transaction's last
)

// Lane is one of several streams that fill a trail together, such as a Kafka partition.
// Its owner knows where each resumes, and so decides what a transaction's Mark is.
type Lane struct {
	Name string
	// Note is what Mark was last given for this lane. It has no spaces.
	Note     string
	Mark     func(note string, reach Reach) string
	Captures func(trail.Name) bool
	Wrote    func(*trail.Record)
}

// NewSink returns the Sink of one of the lanes that share the Recall.
func (r *Recall) NewSink(lane Lane) *Sink {
	return &Sink{w: r.w, spool: r.w.NewSpool(), recall: r, lane: &lane}
}
