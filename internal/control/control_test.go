package control

import (
	"bufio"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func serveDouble(t *testing.T, path string) {
	t.Helper()
	server, err := Serve(path, func(n int) (int, error) {
		if n < 0 {
			return 0, errors.New("negative")
		}
		return 2 * n, nil
	})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(server.Close)
}

func TestCallInADeepFolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), strings.Repeat("deep/", 60), "g.sock")
	if _, err := Call[int](t.Context(), path, 1); !errors.Is(err, ErrNoListener) {
		t.Fatalf("before Serve: %v", err)
	}
	serveDouble(t, path)
	if n, err := Call[int](t.Context(), path, 21); n != 42 || err != nil {
		t.Errorf("got %d, %v", n, err)
	}
	if _, err := Call[int](t.Context(), path, -1); err == nil || err.Error() != "negative" {
		t.Errorf("the handler's error came back as %v", err)
	}
	if info, err := os.Stat(path); err != nil || info.Mode().Perm() != 0o600 {
		t.Errorf("the socket is %v, %v", info, err)
	}
}

func TestNewerVersionIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "g.sock")
	serveDouble(t, path)
	conn, err := withAddress(path, func(address string) (net.Conn, error) { return net.Dial("unix", address) })
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprintln(conn, `{"version":2,"body":1}`)
	if line, err := bufio.NewReader(conn).ReadString('\n'); !strings.Contains(line, "control protocol version 2") {
		t.Errorf("got %q, %v", line, err)
	}
}
