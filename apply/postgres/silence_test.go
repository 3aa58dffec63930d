package postgres_test

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/apply/internal/rig"
	"github.com/cairn-cdc/cairn/apply/postgres"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/pgtest"
)

// lossySocket loses what is written once lost is set.
type lossySocket struct {
	net.Conn
	lost *atomic.Bool
}

func (s lossySocket) Write(p []byte) (int, error) {
	if s.lost.Load() {
		return len(p), nil
	}
	return s.Conn.Write(p)
}

// watched connects. The flag silences that connection and no other.
func watched(ctx context.Context, url string) (*pgconn.PgConn, *atomic.Bool) {
	config, lost := rig.Must(pgconn.ParseConfig(url)), new(atomic.Bool)
	dial, dials := config.DialFunc, new(atomic.Int64)
	config.DialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
		socket, err := dial(ctx, network, address)
		if err == nil && dials.Add(1) == 1 {
			socket = lossySocket{socket, lost}
		}
		return socket, err
	}
	postgres.WatchSilence(config)
	return rig.Must(pgconn.ConnectConfig(ctx, config)), lost
}

func TestOnlyASilentLinkIsGivenUp(t *testing.T) {
	t.Parallel()
	const long = 15 // seconds, in which a link is looked at three times
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	url := pgtest.NewDatabase(t).URL
	holder, _ := watched(ctx, url)
	waiter, _ := watched(ctx, url)
	silent, lost := watched(ctx, url)
	rig.Must(pgtest.QueryOn(ctx, holder, "BEGIN; SELECT pg_advisory_xact_lock(1)"))

	var running sync.WaitGroup
	for sql, conn := range map[string]*pgconn.PgConn{
		fmt.Sprintf("SELECT pg_sleep(%d); COMMIT", long): holder,
		"SELECT pg_advisory_xact_lock(1)":                waiter,
	} {
		running.Go(func() {
			defer conn.Close(ctx)
			if _, err := pgtest.QueryOn(ctx, conn, sql); err != nil {
				t.Errorf("%s: %v", sql, err)
			}
		})
	}
	lost.Store(true)
	_, err := pgtest.QueryOn(ctx, silent, "SELECT 1")
	if err = postgres.Classify(err); apply.ClassOf(err) != errpolicy.ClassConnection || ctx.Err() != nil {
		t.Errorf("the silent link gave %v", err)
	}
	running.Wait()
}
