package postgres

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/jackc/pglogrepl"

	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// tagPrefix is that of the message with which a Replicat begins a transaction under SETTAG.
const tagPrefix = "cairn.tag"

var errMalformed = errors.New("the source sent a malformed pgoutput message")

// stream is the decoder's state.
type stream struct {
	// position is where the stream stands: every commit before it has been handled.
	position  lsn
	relations map[uint32]*relation

	// The rest describes the transaction being read, if inTxn is set.
	inTxn    bool
	begin    pglogrepl.BeginMessage
	excluded bool
	changes  int64
	// rec and the rows are used again for each change.
	rec           trail.Record
	before, after trail.Row
}

// decode handles one pgoutput message. Row changes are parsed here and not by
// pglogrepl, which would allocate for each column.
func (s *session) decode(ctx context.Context, msg []byte) error {
	switch kind, body := pglogrepl.MessageType(msg[0]), msg[1:]; kind {
	case pglogrepl.MessageTypeInsert:
		return s.change(ctx, trail.OpInsert, body)
	case pglogrepl.MessageTypeUpdate:
		return s.change(ctx, trail.OpUpdate, body)
	case pglogrepl.MessageTypeDelete:
		return s.change(ctx, trail.OpDelete, body)
	case pglogrepl.MessageTypeBegin:
		return s.beginTxn(ctx, body)
	case pglogrepl.MessageTypeCommit:
		return s.commitTxn(ctx, body)
	case pglogrepl.MessageTypeType, pglogrepl.MessageTypeOrigin:
		return nil
	}
	parsed, err := pglogrepl.Parse(msg)
	if err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	switch m := parsed.(type) {
	case *pglogrepl.RelationMessage:
		s.relations[m.RelationID] = &relation{sent: m}
	case *pglogrepl.TruncateMessage:
		return s.truncate(ctx, m.RelationIDs)
	case *pglogrepl.LogicalDecodingMessage:
		if m.Transactional && m.Prefix == tagPrefix && s.excludesTag(string(m.Content)) {
			s.excluded = true
		}
	}
	return nil
}

func (s *session) excludesTag(tag string) bool {
	return slices.ContainsFunc(s.Params.ExcludeTags, func(x string) bool { return x == param.AnyTag || strings.EqualFold(x, tag) })
}

// resumeAfter is the position from which a stream leaves out the current
// transaction and no later one. Its true end is not known until its commit.
func (s *stream) resumeAfter() lsn { return s.begin.FinalLSN + 1 }

func (s *session) beginTxn(ctx context.Context, body []byte) error {
	if err := s.begin.Decode(body); err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	if err := s.reach(ctx, s.begin.FinalLSN); err != nil {
		return err
	}
	if s.done {
		return nil
	}
	s.inTxn, s.excluded, s.changes = true, false, 0
	s.out.txn = trail.Txn{
		CSN:  trail.CSNOf(uint64(s.begin.FinalLSN)),
		XID:  strconv.FormatUint(uint64(s.begin.Xid), 10),
		Time: s.begin.CommitTime,
		Mark: mark{resume: s.resumeAfter()}.String(),
	}
	return nil
}

func (s *session) commitTxn(ctx context.Context, body []byte) error {
	var commit pglogrepl.CommitMessage
	if err := commit.Decode(body); err != nil {
		return fmt.Errorf("%w: %w", errMalformed, err)
	}
	if s.excluded && s.changes > 0 {
		s.out.report.Excluded++
	}
	if err := s.out.commit(s.resumeAfter()); err != nil {
		return err
	}
	s.inTxn = false
	s.clock.advance(commit.CommitTime)
	return s.reach(ctx, commit.TransactionEndLSN)
}

func (s *session) change(ctx context.Context, op trail.Op, body []byte) error {
	if s.changes++; s.excluded {
		return nil
	}
	if len(body) < 4 {
		return errMalformed
	}
	rel, err := s.relation(ctx, binary.BigEndian.Uint32(body))
	if err != nil || rel.table == nil {
		return err
	}
	if err := s.readImages(body[4:], rel.places); err != nil {
		return fmt.Errorf("%w, for %s", err, rel.def.Name)
	}
	s.rec.Op, s.rec.Table = op, rel.def
	return s.out.add(&s.rec, rel.tally)
}

// readImages sets rec's rows from a change's tuples. The values point into body.
func (s *stream) readImages(body []byte, places []int) (err error) {
	if len(s.after) < len(places) {
		s.before, s.after = make(trail.Row, len(places)), make(trail.Row, len(places))
	}
	s.rec.Before, s.rec.After = nil, nil
	for len(body) > 0 && err == nil {
		switch body[0] {
		case 'N':
			s.rec.After = s.after[:len(places)]
			body, err = readTuple(body[1:], s.rec.After, places, trail.Null)
		case 'O':
			s.rec.Before = s.before[:len(places)]
			body, err = readTuple(body[1:], s.rec.Before, places, trail.Null)
		case 'K': // the old key, with NULL standing in for every other column
			s.rec.Before = s.before[:len(places)]
			body, err = readTuple(body[1:], s.rec.Before, places, trail.Absent)
		default:
			err = errMalformed
		}
	}
	return err
}

// readTuple puts the tuple's column i in row[places[i]], and returns what follows the tuple.
func readTuple(data []byte, row trail.Row, places []int, null trail.State) ([]byte, error) {
	if len(data) < 2 || int(binary.BigEndian.Uint16(data)) != len(places) {
		return nil, errMalformed
	}
	data = data[2:]
	for _, place := range places {
		switch {
		case len(data) >= 5 && data[0] == pglogrepl.TupleDataTypeText:
			end := 5 + int64(binary.BigEndian.Uint32(data[1:]))
			if end > int64(len(data)) {
				return nil, errMalformed
			}
			row[place], data = trail.Text(view(data[5:end])), data[end:]
		case len(data) > 0 && data[0] == pglogrepl.TupleDataTypeNull:
			row[place], data = trail.Value{State: null}, data[1:]
		case len(data) > 0 && data[0] == pglogrepl.TupleDataTypeToast:
			row[place], data = trail.Value{}, data[1:]
		default:
			return nil, errMalformed
		}
	}
	return data, nil
}

// view returns bytes as a string without copying them. It serves for a row on
// its way to trail.Writer.Append, which keeps nothing of it.
func view(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// truncate writes a TRUNCATE, which the server sends as a list of leaves. All
// the leaves of a table make one record for the table.
func (s *session) truncate(ctx context.Context, oids []uint32) error {
	if s.changes++; s.excluded {
		return nil
	}
	var tables []*captured
	leaves := map[*captured][]*relation{}
	for _, oid := range oids {
		rel, err := s.relation(ctx, oid)
		if err != nil {
			return err
		}
		if rel.table == nil {
			continue
		}
		if leaves[rel.table] == nil {
			tables = append(tables, rel.table)
		}
		leaves[rel.table] = append(leaves[rel.table], rel)
	}
	for _, c := range tables {
		if err := s.truncateLeaves(c, leaves[c]); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) truncateLeaves(c *captured, leaves []*relation) error {
	if len(leaves) == len(c.Leaves) {
		return s.out.emit(trail.OpTruncate, leaves[0].def)
	}
	for _, rel := range leaves {
		if err := s.truncatePartition(c, rel.name()); err != nil {
			return err
		}
	}
	return nil
}

func (s *session) truncatePartition(c *captured, partition trail.Name) error {
	def := c.definition(c.Name)
	def.Partition = partition
	return s.out.emit(trail.OpTruncate, def)
}
