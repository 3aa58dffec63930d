//go:build cgo

package standin

import (
	"bufio"
	_ "embed" // for the bridge's source
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

//go:embed Bridge.java
var bridgeSource []byte

// Engine is a running H2.
type Engine struct {
	process *exec.Cmd
	// leash is the bridge's input, so it also ends if this process dies.
	leash   io.Closer
	address string
}

// Start runs H2 from its jar. It needs a JDK.
func Start(jar string) (*Engine, error) {
	dir, err := os.MkdirTemp("", "standin")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	source := filepath.Join(dir, "Bridge.java")
	if err := os.WriteFile(source, bridgeSource, 0o600); err != nil {
		return nil, err
	}
	process := exec.Command("java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Duser.timezone=UTC", "-cp", jar, source)
	process.Stderr = os.Stderr
	leash, errIn := process.StdinPipe()
	out, errOut := process.StdoutPipe()
	if err := errors.Join(errIn, errOut, process.Start()); err != nil {
		return nil, err
	}
	port, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		return nil, fmt.Errorf("the bridge to H2 did not start: %w", process.Wait())
	}
	return &Engine{process, leash, "127.0.0.1:" + strings.TrimSpace(port)}, nil
}

// Stop ends H2, with all its databases.
func (e *Engine) Stop() error { return errors.Join(e.leash.Close(), e.process.Wait()) }

// field is a part of a message. Bridge.java describes the protocol.
type field struct {
	tag  byte
	text string
}

var null = field{tag: 'N'}

// link is a session of H2's.
type link struct {
	net.Conn
	in *bufio.Reader
}

func (e *Engine) dial(url string) (*link, error) {
	socket, err := net.Dial("tcp", e.address)
	if err != nil {
		return nil, err
	}
	l := &link{socket, bufio.NewReader(socket)}
	return l, l.send([]field{{'S', url}})
}

func (l *link) send(fields []field) error {
	out := binary.BigEndian.AppendUint32(nil, uint32(len(fields)))
	for _, f := range fields {
		out = append(binary.BigEndian.AppendUint32(append(out, f.tag), uint32(len(f.text))), f.text...)
	}
	_, err := l.Write(out)
	return err
}

func (l *link) receive() ([]field, error) {
	var head [5]byte
	if _, err := io.ReadFull(l.in, head[1:]); err != nil {
		return nil, err
	}
	fields := make([]field, binary.BigEndian.Uint32(head[1:]))
	for i := range fields {
		if _, err := io.ReadFull(l.in, head[:]); err != nil {
			return nil, err
		}
		text := make([]byte, binary.BigEndian.Uint32(head[1:]))
		if _, err := io.ReadFull(l.in, text); err != nil {
			return nil, err
		}
		fields[i] = field{head[0], string(text)}
	}
	return fields, nil
}

// run sends H2's own SQL. Its errors are Oracle's.
func (l *link) run(sql string, args ...field) (reply []field, err error) {
	if err = l.send(append([]field{{'S', sql}}, args...)); err == nil {
		reply, err = l.receive()
	}
	switch {
	case err != nil:
		return nil, &Error{endOfFile, "end-of-file on communication channel"}
	case reply[0].tag == 'E':
		return nil, translateError(reply[0].text, reply[1].text, sql)
	}
	return reply, nil
}
