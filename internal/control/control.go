// Package control carries requests to a running cairn process, over a Unix
// socket that only its owner can use. A connection carries one request and one
// reply, each a line of JSON with the protocol's version.
package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"
)

const (
	version = 1
	// maxPath is the longest socket address that every Unix takes.
	maxPath = 103
	// maxRequest bounds the bytes of a request, and clientPatience the wait for a client.
	maxRequest     = 1 << 20
	clientPatience = 5 * time.Second
)

// ErrNoListener says that no process serves the socket.
var ErrNoListener = errors.New("no process is listening")

type message struct {
	Version int             `json:"version"`
	Error   string          `json:"error,omitempty"`
	Body    json.RawMessage `json:"body,omitempty"`
}

// Server answers requests until it is closed.
type Server struct {
	listener *net.UnixListener
	active   sync.WaitGroup
}

// Serve listens at path, in place of any earlier socket, and makes its folder
// private. It calls handle from a goroutine for each request.
func Serve[Request, Reply any](path string, handle func(Request) (Reply, error)) (*Server, error) {
	listener, err := listen(path)
	if err != nil {
		return nil, fmt.Errorf("open the control socket %s: %w", path, err)
	}
	s := &Server{listener: listener}
	s.active.Go(func() {
		for {
			conn, err := listener.Accept()
			if errors.Is(err, net.ErrClosed) {
				return
			} else if err != nil {
				time.Sleep(100 * time.Millisecond) // out of descriptors
				continue
			}
			s.active.Go(func() { answer(conn, handle) })
		}
	})
	return s, nil
}

// Close stops listening and waits for the replies under way. It leaves the
// socket's file, which may be a successor's by now.
func (s *Server) Close() {
	_ = s.listener.Close()
	s.active.Wait()
}

func listen(path string) (*net.UnixListener, error) {
	dir := filepath.Dir(path)
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o700)); err != nil {
		return nil, err
	}
	if err := os.Remove(path); err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	listener, err := withAddress(path, func(address string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Name: address, Net: "unix"})
	})
	if err != nil {
		return nil, err
	}
	listener.SetUnlinkOnClose(false)
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

// withAddress reaches a socket in a deep folder through a descriptor of that folder.
func withAddress[T any](path string, use func(address string) (T, error)) (result T, err error) {
	if len(path) <= maxPath {
		return use(path)
	}
	dir, err := os.Open(filepath.Dir(path))
	if err != nil {
		return result, err
	}
	defer dir.Close()
	return use(fmt.Sprintf("/proc/self/fd/%d/%s", dir.Fd(), filepath.Base(path)))
}

func answer[Request, Reply any](conn net.Conn, handle func(Request) (Reply, error)) {
	defer conn.Close()
	var reply Reply
	_ = conn.SetReadDeadline(time.Now().Add(clientPatience))
	request, err := receive[Request](io.LimitReader(conn, maxRequest))
	if err == nil {
		reply, err = handle(request)
	}
	_ = conn.SetWriteDeadline(time.Now().Add(clientPatience))
	if err != nil {
		_ = json.NewEncoder(conn).Encode(message{Version: version, Error: err.Error()})
		return
	}
	_ = send(conn, reply) // a client that has left needs no reply
}

// Call sends a request and waits for the reply, for as long as ctx allows.
func Call[Reply, Request any](ctx context.Context, path string, request Request) (reply Reply, err error) {
	conn, err := withAddress(path, func(address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", address)
	})
	if errors.Is(err, os.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED) {
		return reply, ErrNoListener
	} else if err != nil {
		return reply, fmt.Errorf("reach %s: %w", path, err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	if err = send(conn, request); err == nil {
		reply, err = receive[Reply](conn)
	}
	if err != nil && ctx.Err() != nil {
		err = fmt.Errorf("no reply: %w", ctx.Err())
	}
	return reply, err
}

func send[T any](w io.Writer, body T) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	return json.NewEncoder(w).Encode(message{Version: version, Body: data})
}

func receive[T any](r io.Reader) (body T, err error) {
	var m message
	if err := json.NewDecoder(r).Decode(&m); err != nil {
		return body, fmt.Errorf("read from the control socket: %w", err)
	}
	switch {
	case m.Version != version:
		return body, fmt.Errorf("control protocol version %d is not this cairn's version %d: "+
			"use the program that started the process, or end that with SIGTERM", m.Version, version)
	case m.Error != "":
		return body, errors.New(m.Error)
	}
	if err := json.Unmarshal(m.Body, &body); err != nil {
		return body, fmt.Errorf("read from the control socket: %w", err)
	}
	return body, nil
}
