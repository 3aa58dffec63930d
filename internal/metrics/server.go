// Package metrics shows groups' states and counters to Prometheus.
//
// Every scrape reads them afresh, from the group's process or else from its
// files, so a stopped group is shown too and its lag keeps rising.
package metrics

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/home"
)

// Source lists the groups to show.
type Source func() ([]group.Group, error)

// Home is the source of all the groups in a home.
func Home(h home.Home) Source {
	return func() ([]group.Group, error) { return group.List(h, "*") }
}

// Only is the source of one group.
func Only(g group.Group) Source {
	return func() ([]group.Group, error) { return []group.Group{g}, nil }
}

// Serve answers /metrics and /healthz until ctx ends, and returns the address
// that it listens on. An address with no host is on loopback.
func Serve(ctx context.Context, addr string, source Source) (string, error) {
	host, port, err := net.SplitHostPort(addr)
	if err != nil {
		return "", fmt.Errorf("serve metrics: give HOST:PORT: %w", err)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port))
	if err != nil {
		return "", fmt.Errorf("serve metrics: %w", err)
	}
	server := &http.Server{
		Handler: handler(source), ReadTimeout: 10 * time.Second, WriteTimeout: time.Minute, IdleTimeout: 5 * time.Minute,
	}
	go func() { _ = server.Serve(listener) }() // it returns only on Close
	context.AfterFunc(ctx, func() { _ = server.Close() })
	return listener.Addr().String(), nil
}

func handler(source Source) http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collector{source}, collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(registry, promhttp.HandlerOpts{
		ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: 8,
	}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		if _, err := source(); err != nil {
			http.Error(w, "cannot list the groups", http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	return mux
}
