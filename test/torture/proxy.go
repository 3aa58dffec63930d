package main

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
)

// message is one of PostgreSQL's protocol, on its way. A connection's first has no kind.
type message struct {
	link       *link
	fromClient bool
	kind       byte
	body       []byte
}

func (m message) String() string {
	if m.fromClient {
		return fmt.Sprintf("the client's %q", m.kind)
	}
	return fmt.Sprintf("the server's %q", m.kind)
}

// trap acts on the first message that it wants, before that is passed on.
type trap struct {
	wants  func(message) bool
	act    func(*link)
	sprung chan message
}

// link is one connection through the proxy.
type link struct {
	client, server net.Conn
	// silent links pass on nothing, not even that one end has closed.
	silent atomic.Bool
	// abandoned says that the client has closed its end.
	abandoned atomic.Bool
}

func (l *link) cut() {
	l.client.Close()
	l.server.Close()
}

func (l *link) silence() { l.silent.Store(true) }

// proxy forwards loopback connections to a local server, message by message.
type proxy struct {
	listener net.Listener

	mu    sync.Mutex
	links map[*link]bool
	trap  *trap
	// greet, if set, befalls each new link.
	greet func(*link)
}

func newProxy(port int) (*proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	p := &proxy{listener: listener, links: map[*link]bool{}}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, port)
		}
	}()
	return p, nil
}

func (p *proxy) url() string {
	return fmt.Sprintf("postgres://postgres@%s/%s?sslmode=disable", p.listener.Addr(), databaseName)
}

func (p *proxy) close() {
	p.listener.Close()
	p.befall((*link).cut)
}

// befall does something to every link, and to new ones until it is called with nil.
func (p *proxy) befall(act func(*link)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.greet = act; act != nil {
		for l := range p.links {
			act(l)
		}
	}
}

func (p *proxy) set(t *trap) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trap = t
}

func (p *proxy) serve(client net.Conn, port int) {
	server, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(port))
	if err != nil {
		client.Close()
		return
	}
	l := &link{client: client, server: server}
	p.mu.Lock()
	if p.links[l] = true; p.greet != nil {
		p.greet(l)
	}
	p.mu.Unlock()
	var relays sync.WaitGroup
	relays.Go(func() { p.relay(message{link: l}, client, server) })
	p.relay(message{link: l, fromClient: true}, server, client)
	l.abandoned.Store(true)
	relays.Wait()
	l.cut()
	p.mu.Lock()
	delete(p.links, l)
	p.mu.Unlock()
}

// relay carries one direction until its sender ends.
func (p *proxy) relay(m message, to, from net.Conn) {
	in, out := bufio.NewReader(from), bufio.NewWriter(to)
	head := make([]byte, 5)
	start := 0
	if m.fromClient {
		start = 1
	}
	for ; ; start = 0 {
		if _, err := io.ReadFull(in, head[start:]); err != nil {
			break
		}
		m.kind, m.body = head[0], make([]byte, binary.BigEndian.Uint32(head[1:])-4)
		if _, err := io.ReadFull(in, m.body); err != nil {
			break
		}
		if t := p.spring(m); t != nil {
			out.Flush()
			t.act(m.link)
			t.sprung <- m
		}
		if !m.link.silent.Load() {
			_, _ = out.Write(append(head[start:], m.body...)) // the other relay notices a closed end
		}
		if in.Buffered() == 0 {
			out.Flush()
		}
	}
	if out.Flush(); !m.link.silent.Load() {
		_ = to.(*net.TCPConn).CloseWrite()
	}
}

// spring takes the trap, if it wants the message.
func (p *proxy) spring(m message) *trap {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.trap
	if t == nil || m.link.silent.Load() || !t.wants(m) {
		return nil
	}
	p.trap = nil
	return t
}
