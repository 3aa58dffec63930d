package systemd

import (
	"context"
	"net"
	"path/filepath"
	"testing"
	"time"
)

func TestNotifyFeedsTheWatchdogOnlyWhileAlive(t *testing.T) {
	path := filepath.Join(t.TempDir(), "n")
	socket, err := net.ListenPacket("unixgram", path)
	if err != nil {
		t.Fatal(err)
	}
	defer socket.Close()
	t.Setenv("NOTIFY_SOCKET", path)
	t.Setenv("WATCHDOG_USEC", "30000")
	next := func(patience time.Duration) string {
		_ = socket.SetReadDeadline(time.Now().Add(patience))
		buf := make([]byte, 100)
		n, _, _ := socket.ReadFrom(buf)
		return string(buf[:n])
	}
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	stuck := make(chan struct{})
	Notify(ctx, func() { <-stuck })

	if got := next(time.Minute); got != "READY=1" {
		t.Fatalf("first message %q", got)
	}
	if got := next(100 * time.Millisecond); got != "" {
		t.Fatalf("a stuck process sent %q", got)
	}
	close(stuck)
	got := next(time.Minute)
	if got != "WATCHDOG=1" {
		t.Fatalf("a live process sent %q", got)
	}
	for stop(); got == "WATCHDOG=1"; {
		got = next(time.Minute)
	}
	if got != "STOPPING=1" {
		t.Fatalf("last message %q", got)
	}
}
