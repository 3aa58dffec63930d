package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
)

// traffic writes bursts of transactions to the source. Locking it holds them off.
type traffic struct {
	sync.Mutex
	// refused is the last error that was the statement's fault, and not a crash's.
	refused error
	stop    func()
}

func startTraffic(ctx context.Context, url string, seed uint64) *traffic {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	t := &traffic{stop: func() { cancel(); running.Wait() }}
	running.Go(func() {
		random := rand.New(rand.NewPCG(seed, 0))
		for ; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
			if conn, err := pgconn.Connect(ctx, url); err == nil {
				t.write(ctx, conn, random)
				conn.Close(ctx)
			}
		}
	})
	return t
}

// write goes on until a burst fails.
func (t *traffic) write(ctx context.Context, conn *pgconn.PgConn, random *rand.Rand) {
	for {
		t.Lock()
		err := conn.Exec(ctx, fmt.Sprintf("CALL traffic(%f, %d)", random.Float64(), 1+random.IntN(10))).Close()
		if err != nil && !conn.IsClosed() {
			t.refused = err
		}
		t.Unlock()
		if err != nil {
			return
		}
		time.Sleep(time.Duration(random.IntN(80)) * time.Millisecond)
	}
}
