package jsonin

import (
	"errors"
	"strconv"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/cairn-cdc/cairn/trail"
)

// origin is where in its source's log a change comes from.
type origin struct {
	// at only spares searches: a change past all that the trail has is new.
	at position
	// place is a hash of all that the message says about where it is, or 0 if it says nothing.
	place uint64
	// shared says that equal changes can have this place, as the rows of a snapshot do.
	shared bool
}

// digestOf hashes values, whatever their layout. It is stored in trails.
func digestOf(sum uint64, values ...JSON) uint64 {
	const prime = 0x9e3779b185ebca87
	for _, v := range values {
		sum = (sum<<23 | sum>>41) * prime
		if v.IsObject() && v.spaced() {
			sum += compactDigest(v)
		} else {
			sum += xxhash.Sum64String(string(v))
		}
	}
	return sum
}

// spaced says whether there is space outside the value's strings.
func (j JSON) spaced() bool {
	for at := 0; at < len(j); at++ {
		if c := j[at]; c == '"' {
			at = j.stringEnd(at) - 1
		} else if c <= ' ' {
			return true
		}
	}
	return false
}

func compactDigest(v JSON) uint64 {
	var buffer [1024]byte
	compact, quoted := buffer[:0], false
	for i := 0; i < len(v); i++ {
		c := v[i]
		if c > ' ' || quoted {
			compact = append(compact, c)
		}
		if quoted = quoted != (c == '"'); c == '\\' {
			i++
			compact = append(compact, v[i])
		}
	}
	return xxhash.Sum64(compact)
}

// sieve tells one stream's repeats from its new changes.
type sieve struct {
	sink  *Sink
	older string
	// had is the furthest position that the trail had at the start.
	had position
	// cut is the Sink's straggler at the start.
	cut             uint64
	salt            uint64
	place, previous uint64
	run, firstRun   uint32
	token           [1]trail.Token
}

func newSieve(sink *Sink, o *Options) sieve {
	s := sieve{sink: sink, older: o.older, had: sink.high, cut: sink.straggler}
	if sink.lane != nil {
		s.salt, s.older = xxhash.Sum64String(sink.lane.Name), "append"
	}
	return s
}

// sift returns a change's fingerprint, which is empty if it has no place, and whether the trail has it.
func (s *sieve) sift(from origin, content ...JSON) (fingerprint string, repeat bool, err error) {
	if from.place == 0 {
		return "", false, nil
	}
	r, sum := s.sink.recall, digestOf(from.place^s.salt, content...)
	if from.place != s.place {
		r.runs++
		if s.place, s.run = from.place, r.runs; s.firstRun == 0 {
			s.firstRun = s.run
		}
	} else if sum == s.previous && !from.shared {
		return "", true, nil
	}
	s.previous = sum
	seen, repeat := r.get(sum)
	if repeat && seen.run == s.run {
		r.put(sum, sighting{s.run, seen.copies + 1})
		sum += uint64(seen.copies + 1)
		_, repeat = r.get(sum)
	}
	switch order := from.at.compare(s.had); {
	case s.sink.lane != nil && from.shared && s.run == s.firstRun && (from.place == s.cut || s.cut == 0 && order == 0):
		repeat = false // a lane resumes exactly, so this is the rest of the run
	case !repeat && order <= 0:
		repeat, err = s.search(sum, from.at)
	}
	if r.put(sum, sighting{run: s.run}); from.at.compare(s.sink.high) > 0 {
		s.sink.high = from.at
	}
	if s.sink.straggler = 0; from.shared && from.at != s.sink.high {
		s.sink.straggler = from.place
	}
	return strconv.FormatUint(sum, 16), repeat, err
}

func (s *sieve) search(sum uint64, at position) (bool, error) {
	r := s.sink.recall
	found, err := r.search(sum)
	if found || err != nil || s.older == "append" || r.floor == "" || at.compare(noted(r.floor, s.sink.format)) >= 0 {
		return found, err
	}
	if s.older == "skip" {
		return true, nil
	}
	return false, errors.New("this change is older than the trail's first file, so it may or may not have been imported; " +
		"say which with --older skip or --older append")
}

// stamp adds fingerprints to a record's tokens.
func (s *sieve) stamp(rec *trail.Record, fingerprints string) {
	s.token[0] = trail.Token{Name: printToken, Value: strings.TrimSpace(fingerprints)}
	switch {
	case s.token[0].Value == "":
	case rec.Tokens == nil:
		rec.Tokens = s.token[:]
	default:
		rec.Tokens = append(rec.Tokens, s.token[0])
	}
}
