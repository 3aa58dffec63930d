package postgres

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// silenceCheck is how often a connection that waits for its server is looked at.
	silenceCheck = 4 * time.Second
	// writePiece is the most that one write sends, so that a slow link shows progress.
	writePiece = 256 << 10
)

// sessionQuery says whether a session waits for its client, and gives what changes whenever it gets on.
const sessionQuery = `SELECT wait_event IN ('ClientRead', 'ClientWrite', 'WalSenderWriteData'),
		concat(state_change, (SELECT bytes_processed FROM pg_catalog.pg_stat_progress_copy c WHERE c.pid = a.pid))
	FROM pg_catalog.pg_stat_activity a WHERE pid = $1`

var errSilent = errors.New("the link has gone silent: no answer comes, and the server is unreachable or not working on one")

// WatchSilence makes the connections of a configuration fail when their link
// goes silent, which TCP misses behind a proxy or with data unacknowledged.
//
// No time limit can tell that from a lock wait or a slow statement, so the
// server is asked, on another connection. The link is dead if the server cannot
// be reached, has lost the session, or waits for the client that waits for it.
func WatchSilence(config *pgconn.Config) {
	plain := config.Copy()
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := plain.DialFunc(ctx, network, address)
		if err != nil {
			return nil, err
		}
		// Of several hosts, it is this one that must be asked.
		probe := plain.Copy()
		probe.DialFunc = func(ctx context.Context, _, _ string) (net.Conn, error) { return plain.DialFunc(ctx, network, address) }
		l := &watchedLink{Conn: socket, probe: probe}
		l.open, l.end = context.WithCancelCause(context.Background())
		return l, nil
	}
	config.AfterConnect = func(ctx context.Context, pg *pgconn.PgConn) error {
		socket := pg.Conn()
		if secure, ok := socket.(*tls.Conn); ok {
			socket = secure.NetConn()
		}
		return socket.(*watchedLink).begin(ctx, pg)
	}
}

// watchedLink is a socket that closes itself when it has gone silent.
type watchedLink struct {
	net.Conn
	probe *pgconn.Config
	open  context.Context
	end   context.CancelCauseFunc
	// pid is the session's process on the server.
	pid atomic.Pointer[[]byte]
	// waiting counts the reads and writes under way, and moves those ever begun.
	waiting, moves atomic.Int64
}

func (l *watchedLink) begin(ctx context.Context, pg *pgconn.PgConn) error {
	l.pid.Store(new([]byte))
	go l.watch()
	// A pooler makes up the pid that the login reports.
	results, err := pg.Exec(ctx, "SELECT pg_catalog.pg_backend_pid()").ReadAll()
	if err == nil {
		l.pid.Store(&results[0].Rows[0][0])
	}
	return err
}

func (l *watchedLink) Read(p []byte) (int, error) { return l.transfer(net.Conn.Read, p) }

func (l *watchedLink) Write(p []byte) (sent int, err error) {
	for sent < len(p) && err == nil {
		var n int
		n, err = l.transfer(net.Conn.Write, p[sent:min(sent+writePiece, len(p))])
		sent += n
	}
	return sent, err
}

func (l *watchedLink) transfer(move func(net.Conn, []byte) (int, error), p []byte) (int, error) {
	l.moves.Add(1)
	l.waiting.Add(1)
	n, err := move(l.Conn, p)
	l.waiting.Add(-1)
	if err != nil && errors.Is(context.Cause(l.open), errSilent) {
		err = &net.OpError{Op: "wait for", Net: l.RemoteAddr().Network(), Addr: l.RemoteAddr(), Err: errSilent}
	}
	return n, err
}

func (l *watchedLink) Close() error {
	l.end(nil)
	return l.Conn.Close()
}

// sighting is what the server says of a session.
type sighting struct {
	// idle says that the session is gone or waits for its client.
	idle, unreachable bool
	progress          string
}

// watch needs two like sightings of an idle session, since one may fall between a request and its arrival.
func (l *watchedLink) watch() {
	var moves int64
	var last sighting
	stuck := func() bool { return l.waiting.Load() > 0 && l.moves.Load() == moves }
	for {
		select {
		case <-l.open.Done():
			return
		case <-time.After(silenceCheck):
		}
		if !stuck() {
			moves, last = l.moves.Load(), sighting{}
			continue
		}
		seen := l.ask()
		if stuck() && (seen.unreachable || seen.idle && seen == last) {
			l.end(errSilent)
			l.Conn.Close()
		}
		last = seen
	}
}

// ask learns nothing from a server that refuses it, as one with no connection to spare does.
func (l *watchedLink) ask() sighting {
	ctx, cancel := context.WithTimeout(l.open, max(l.probe.ConnectTimeout, connectTimeout))
	defer cancel()
	pg, err := pgconn.ConnectConfig(ctx, l.probe)
	if err != nil {
		_, refused := errors.AsType[*pgconn.PgError](err)
		return sighting{unreachable: !refused}
	}
	defer pg.Close(ctx)
	switch result := pg.ExecParams(ctx, sessionQuery, [][]byte{*l.pid.Load()}, nil, nil, nil).Read(); {
	case result.Err != nil:
		return sighting{}
	case len(result.Rows) == 0:
		return sighting{idle: true}
	default:
		return sighting{idle: string(result.Rows[0][0]) == "t", progress: string(result.Rows[0][1])}
	}
}
