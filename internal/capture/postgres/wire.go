package postgres

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"golang.org/x/sys/unix"
)

const (
	// statusEvery is how often the server hears from Extract, whatever else that is doing.
	statusEvery = time.Second
	// senderTimeout is how long the server keeps the slot for an Extract that has gone silent.
	senderTimeout = 20 * time.Second
	readBuffer    = 256 << 10
)

var errStreamEnded = errors.New("the source ended the replication stream")

// wire is a replication connection.
type wire struct {
	conn *pgconn.PgConn
	// durable is the position that the server is told.
	durable atomic.Uint64
	sending sync.Mutex
	// stopStatus ends the status updates, if they have begun.
	stopStatus func()
}

// dial opens a replication connection on which a wait for a lock, or for another transaction, ends after patience; 0 is never.
func dial(ctx context.Context, given *pgx.ConnConfig, patience time.Duration) (*wire, error) {
	cfg := &login(given).Config
	cfg.RuntimeParams["replication"] = "database"
	cfg.RuntimeParams["lock_timeout"] = strconv.FormatInt(patience.Milliseconds(), 10)
	cfg.RuntimeParams["wal_sender_timeout"] = strconv.FormatInt(senderTimeout.Milliseconds(), 10)
	cfg.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		return pgproto3.NewFrontend(bufio.NewReaderSize(&pacedReader{Reader: r}, readBuffer), w)
	}
	conn, err := pgconn.ConnectConfig(ctx, cfg)
	if err != nil {
		return nil, fmt.Errorf("connect for replication: %w", err)
	}
	w := &wire{conn: conn}
	if _, err := conn.Exec(ctx, liftTimeouts).ReadAll(); err != nil {
		w.close()
		return nil, fmt.Errorf("connect for replication: %w", err)
	}
	// This ends a slot's creation if Extract dies while it waits. Servers on some systems refuse it.
	_, _ = conn.Exec(ctx, "SET client_connection_check_interval = 1000").ReadAll()
	return w, nil
}

// pacedReader lets a busy stream's data gather. The server sends each change
// by itself, and waking for each would cost more than all the rest.
type pacedReader struct {
	io.Reader
	last time.Time
	// run counts the small reads in a row that came hard on each other.
	run int
}

func (r *pacedReader) Read(p []byte) (int, error) {
	const (
		small, hard, busyRun = 32 << 10, time.Millisecond, 16
		pause                = 300 * time.Microsecond // time.Sleep would take a whole millisecond
	)
	if r.run >= busyRun {
		nap := unix.NsecToTimeval(pause.Nanoseconds())
		_, _ = unix.Select(0, nil, nil, nil, &nap)
	}
	n, err := r.Reader.Read(p)
	now := time.Now()
	if r.run++; n >= small || now.Sub(r.last) > hard {
		r.run = 0
	}
	r.last = now
	return n, err
}

// createSlot makes a slot, and returns its position and the name of a snapshot
// of that moment, which lasts until the connection's next command.
func (w *wire) createSlot(ctx context.Context, name string, opts pglogrepl.CreateReplicationSlotOptions) (lsn, string, error) {
	opts.Mode, opts.SnapshotAction = pglogrepl.LogicalReplication, "EXPORT_SNAPSHOT"
	made, err := pglogrepl.CreateReplicationSlot(ctx, w.conn, name, "pgoutput", opts)
	if err != nil {
		return 0, "", fmt.Errorf("create replication slot %s: %w", name, err)
	}
	at, err := pglogrepl.ParseLSN(made.ConsistentPoint)
	return at, made.SnapshotName, err
}

// start streams the transactions that commit at or after a position.
func (w *wire) start(ctx context.Context, slot string, from lsn) error {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	err := pglogrepl.StartReplication(ctx, w.conn, slot, from, pglogrepl.StartReplicationOptions{
		Mode:       pglogrepl.LogicalReplication,
		PluginArgs: []string{"proto_version '1'", "publication_names " + literal(slot), "messages 'true'"},
	})
	if err != nil {
		return fmt.Errorf("read replication slot %s: %w", slot, err)
	}
	return nil
}

// keepAlive starts the status updates, at a position that the slot already has.
func (w *wire) keepAlive(confirmed lsn) {
	w.durable.Store(uint64(confirmed))
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		for sleep(ctx, statusEvery) {
			w.sendStatus()
		}
	})
	w.stopStatus = func() { cancel(); running.Wait() }
}

// acknowledge lets the server forget what lies before a position.
func (w *wire) acknowledge(at lsn) {
	w.durable.Store(uint64(at))
	w.sendStatus()
}

// sendStatus asks for a reply, by which a silent link shows. If it fails, so will the next read.
func (w *wire) sendStatus() {
	w.sending.Lock()
	defer w.sending.Unlock()
	_ = w.conn.Conn().SetWriteDeadline(time.Now().Add(senderTimeout))
	_ = pglogrepl.SendStandbyStatusUpdate(context.Background(), w.conn,
		pglogrepl.StandbyStatusUpdate{WALWritePosition: lsn(w.durable.Load()), ReplyRequested: true})
}

// wakeAt makes receive fail with os.ErrDeadlineExceeded from a time on, once its buffer is empty.
func (w *wire) wakeAt(t time.Time) { _ = w.conn.Conn().SetReadDeadline(t) }

// receive returns the stream's next message, which is valid until the next call.
func (w *wire) receive() ([]byte, error) {
	for {
		msg, err := w.conn.Frontend().Receive()
		if err != nil {
			return nil, err
		}
		switch msg := msg.(type) {
		case *pgproto3.CopyData:
			return msg.Data, nil
		case *pgproto3.ErrorResponse:
			return nil, pgconn.ErrorResponseToPgError(msg)
		case *pgproto3.NoticeResponse:
			// Version 18 skips the changes of a missing publication with no more than this warning.
			if msg.Code == statePrerequisite && msg.SeverityUnlocalized == "WARNING" {
				return nil, pgconn.ErrorResponseToPgError((*pgproto3.ErrorResponse)(msg))
			}
		case *pgproto3.CopyDone, *pgproto3.CommandComplete:
			return nil, errStreamEnded
		}
	}
}

// close waits a moment for the server to hang up, by when it has taken in the
// last acknowledgement and let go of the slot.
func (w *wire) close() {
	socket := w.conn.Conn()
	if w.stopStatus != nil {
		w.stopStatus()
	}
	_ = socket.SetDeadline(time.Now().Add(2 * time.Second))
	w.conn.Frontend().Send(&pgproto3.Terminate{})
	if w.conn.Frontend().Flush() == nil {
		_, _ = io.Copy(io.Discard, socket)
	}
	_ = socket.Close()
}
