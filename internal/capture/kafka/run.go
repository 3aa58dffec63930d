// Package kafka fills a trail from Kafka topics.
//
// Every transaction in the trail carries the offsets of all partitions, so the
// trail is the only state: a kill repeats and loses nothing, and no consumer
// group is used. Each partition has a decoder of its own and keeps its order.
package kafka

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/capture"
	"github.com/cairn-cdc/cairn/internal/capture/jsonin"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

const (
	pollRecords = 20_000
	noEpoch     = -1
	// quietSurveys is how many surveys in a row must find a partition read and silent to end its open transaction.
	quietSurveys = 3
)

// Config is what an Extract from Kafka needs.
type Config struct {
	Home   home.Home
	Trail  string
	Params *param.Extract
	// Once ends the session when it has read what the topics held at its start.
	Once     bool
	Observer capture.Observer
}

type session struct {
	Config
	format jsonin.Format
	client *kgo.Client
	w      *trail.Writer
	recall *jsonin.Recall
	// partitions is sorted by name.
	partitions []*partition
	named      map[partitionName]*partition
	mark       []byte
	unsynced   capture.Sync
	// tables has each table's place in unsynced, and captured what TABLE says of it.
	tables   map[trail.Name]int
	captured map[trail.Name]bool
}

// Run is one session of an Extract. It returns nil when ctx ends or Once is done. Otherwise
// apply.ClassOf(err) says what to do; offsets that Kafka no longer has are ClassSetup.
func Run(ctx context.Context, cfg Config) (err error) {
	s := &session{Config: cfg, named: map[partitionName]*partition{}, tables: map[trail.Name]int{}, captured: map[trail.Name]bool{}}
	if s.format, err = Format(cfg.Params.Kafka); err != nil {
		return apply.Setupf("%v", err)
	}
	s.w, err = trail.OpenWriter(cfg.Trail, trail.WriterOptions{FileSize: cfg.Params.FileBytes.Value})
	if errors.Is(err, trail.ErrLocked) {
		return classed(errpolicy.ClassBusy, "%v", err)
	} else if err != nil {
		return err
	}
	s.recall = jsonin.NewRecall(s.w, cfg.Trail)
	defer s.recall.Close()
	if err = s.run(ctx); ctx.Err() != nil {
		err = nil
	}
	for _, p := range s.partitions {
		if p.sink != nil {
			p.sink.Close()
		}
	}
	return cmp.Or(err, s.syncIfWritten(), s.w.Close())
}

func (s *session) run(ctx context.Context) (err error) {
	if s.partitions, err = parseMark(s.w.Last().Mark); err != nil {
		return err
	}
	for _, p := range s.partitions {
		s.named[p.partitionName] = p
	}
	if s.client, err = s.connect(); err != nil {
		return err
	}
	defer s.client.Close()
	period := cmp.Or(s.Params.Heartbeat.Value, capture.DefaultHeartbeat)
	for first := true; ctx.Err() == nil; first = false {
		asked := time.Now()
		if err := s.look(ctx, first); err != nil {
			return err
		}
		if err := s.readUntil(ctx, time.Now().Add(period)); err != nil {
			return err
		}
		if err := s.beat(asked); err != nil || s.Once && s.caughtUp() {
			return err
		}
	}
	return nil
}

// look asks where the partitions end, which also shows that the brokers are there, and starts on new ones.
func (s *session) look(ctx context.Context, first bool) error {
	extents, err := survey(ctx, s.client, s.Params.Kafka)
	if err != nil {
		return err
	}
	starts := map[string]map[int32]kgo.Offset{}
	for name, e := range extents {
		p := s.named[name]
		if p == nil {
			p = &partition{partitionName: name, topicID: e.topicID, settled: place{e.start, noEpoch}}
			s.named[name], s.partitions = p, append(s.partitions, p)
		}
		if p.decoder == nil {
			s.start(p)
			if starts[p.topic] == nil {
				starts[p.topic] = map[int32]kgo.Offset{}
			}
			starts[p.topic][p.number] = kgo.NoResetOffset().At(p.settled.offset).WithEpoch(p.settled.epoch)
		}
		switch {
		case p.topicID != "" && e.topicID != "" && p.topicID != e.topicID:
			return lost(p, "the topic has been deleted and made anew")
		case first && p.read.offset < e.start:
			return lost(p, fmt.Sprintf("retention has removed the offsets before %d", e.start))
		case first || !s.Once:
			p.end = e.end
		}
	}
	slices.SortFunc(s.partitions, byName)
	if s.client.AddConsumePartitions(starts); first {
		s.Observer.Progress(capture.Progress{})
	}
	return nil
}

func lost(p *partition, why string) error {
	return apply.Setupf("%s no longer has offset %d, where the trail ends: %s. Changes are lost; "+
		"load the target afresh and give the Extract a new trail", p.partitionName, p.read.offset, why)
}

func (s *session) start(p *partition) {
	p.read, p.reading = p.settled, p.settled
	p.sink = s.recall.NewSink(jsonin.Lane{
		Name: p.String(), Note: p.note, Captures: s.captures, Wrote: s.count,
		Mark: func(note string, reach jsonin.Reach) string {
			if p.settled, p.note = p.read, note; reach == jsonin.Through {
				p.settled = p.reading
			}
			s.unsynced.Transactions++
			s.mark = appendMark(s.mark[:0], s.partitions)
			return string(s.mark)
		},
	})
	p.decoder = s.format.New(p.sink)
}

func (s *session) captures(table trail.Name) bool {
	wanted, known := s.captured[table]
	if !known {
		wanted = s.Params.Captures(table)
		s.captured[table] = wanted
	}
	return wanted
}

func (s *session) count(rec *trail.Record) {
	i, ok := s.tables[rec.Table.Name]
	if !ok {
		i = len(s.unsynced.Tables)
		s.tables[rec.Table.Name], s.unsynced.Tables = i, append(s.unsynced.Tables, capture.TableCounts{Table: rec.Table.Name})
	}
	switch t := &s.unsynced.Tables[i]; rec.Op {
	case trail.OpInsert:
		t.Inserts++
	case trail.OpUpdate:
		t.Updates++
	case trail.OpDelete:
		t.Deletes++
	case trail.OpTruncate:
		t.Truncates++
	}
}

func (s *session) caughtUp() bool {
	return !slices.ContainsFunc(s.partitions, func(p *partition) bool { return p.read.offset < p.end })
}

// readUntil decodes messages up to a time, and syncs the trail after each fetch.
func (s *session) readUntil(ctx context.Context, until time.Time) error {
	ctx, cancel := context.WithDeadline(ctx, until)
	defer cancel()
	for ctx.Err() == nil && (!s.Once || !s.caughtUp()) {
		fetches := s.client.PollRecords(ctx, pollRecords)
		for records := fetches.RecordIter(); !records.Done(); {
			if err := s.decode(records.Next()); err != nil {
				return err
			}
		}
		for _, failed := range fetches.Errors() {
			if p := s.named[partitionName{failed.Topic, failed.Partition}]; p != nil {
				return fetchError(p, failed.Err)
			} else if ctx.Err() == nil {
				return brokerError("read", failed.Err)
			}
		}
		if err := s.syncIfWritten(); err != nil {
			return err
		}
	}
	return nil
}

func fetchError(p *partition, err error) error {
	if _, rewritten := errors.AsType[*kgo.ErrDataLoss](err); rewritten || errors.Is(err, kerr.OffsetOutOfRange) {
		return lost(p, "retention has removed it, or the log has been cut")
	}
	return brokerError("read "+p.String(), err)
}

func (s *session) decode(r *kgo.Record) error {
	p := s.named[partitionName{r.Topic, r.Partition}]
	p.reading, p.silence = place{r.Offset + 1, r.LeaderEpoch}, 0
	if value := bytes.TrimSpace(r.Value); len(value) > 0 && !r.Attrs.IsControl() {
		if err := p.decode(value); err != nil {
			return errors.Join(fmt.Errorf("%s offset %d: %w", p.partitionName, r.Offset, err), p.decoder.Salvage())
		}
	}
	if p.read = p.reading; !p.decoder.Open() {
		p.settled = p.read
	}
	return nil
}

func (p *partition) decode(value []byte) error {
	message, err := jsonin.Parse(value)
	if err != nil {
		return fmt.Errorf("%w; a record must hold one JSON message", err)
	}
	return p.decoder.Decode(message)
}

// beat ends the transactions of quiet partitions, and records the offsets. The trail
// is complete up to the time of the survey only if all that it showed has been read.
func (s *session) beat(surveyed time.Time) error {
	complete := s.caughtUp()
	for _, p := range s.partitions {
		if p.decoder == nil || p.read.offset < p.end {
			continue
		}
		if p.silence++; p.silence >= quietSurveys || s.Once && complete {
			if err := p.decoder.End(); err != nil {
				return err
			}
		}
		if !p.decoder.Open() {
			p.settled = p.read
		}
	}
	if !complete {
		return s.syncIfWritten()
	}
	if err := s.w.Heartbeat(trail.Txn{Time: surveyed, Mark: string(appendMark(nil, s.partitions))}); err != nil {
		return err
	}
	return s.sync()
}

func (s *session) syncIfWritten() error {
	if s.unsynced.Transactions == 0 {
		return nil
	}
	return s.sync()
}

func (s *session) sync() error {
	if err := s.w.Sync(); err != nil {
		return err
	}
	last := s.w.Last()
	s.unsynced.Position, s.unsynced.CSN, s.unsynced.Time = s.w.Position(), last.CSN, last.Time
	s.Observer.Synced(s.unsynced)
	s.unsynced = capture.Sync{}
	clear(s.tables)
	return nil
}
