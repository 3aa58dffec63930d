package main

import (
	"net"
	"strconv"
	"syscall"
	"time"
)

// startProxy forwards loopback connections to a local port, holding all bytes for a time in each direction.
func startProxy(port int, delay time.Duration) (net.Listener, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			server, err := net.Dial("tcp", "127.0.0.1:"+strconv.Itoa(port))
			if err != nil {
				client.Close()
				continue
			}
			go relay(server, client, delay)
			go relay(client, server, delay)
		}
	}()
	return listener, nil
}

// relay keeps reading while earlier bytes wait, so that it adds latency and takes no bandwidth.
func relay(to, from net.Conn, delay time.Duration) {
	type packet struct {
		bytes []byte
		due   time.Time
	}
	packets := make(chan packet, 1024)
	go func() {
		defer close(packets)
		buffer := make([]byte, 256<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			packets <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(delay)}
		}
	}()
	defer to.Close()
	for p := range packets {
		sleepUntil(p.due)
		if _, err := to.Write(p.bytes); err != nil {
			from.Close()
		}
	}
}

// sleepUntil is punctual, where time.Sleep may be late by a millisecond and so lengthen the round trip.
func sleepUntil(due time.Time) {
	for left := time.Until(due); left > 0; left = time.Until(due) {
		span := syscall.NsecToTimespec(left.Nanoseconds())
		_ = syscall.Nanosleep(&span, nil) // if a signal cuts it short, the loop goes on
	}
}
