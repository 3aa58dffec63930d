package main

import (
	"bytes"
	"errors"
	"fmt"
	"time"
)

// ambush acts on the link of the next message that is wanted, and returns that link.
func (w *world) ambush(s *side, wants func(message) bool, act func(*link)) (*link, error) {
	t := &trap{wants: wants, act: act, sprung: make(chan message, 1)}
	s.proxy.set(t)
	select {
	case m := <-t.sprung:
		w.note("at %s", m)
		return m.link, nil
	case <-w.ctx.Done():
		return nil, w.ctx.Err()
	case <-time.After(patience):
		return nil, errors.Join(fmt.Errorf("the awaited message did not come in %s", patience), w.bothActive())
	}
}

// anyMessage wants one of the next few hundred.
func (w *world) anyMessage() func(message) bool {
	left := w.random.IntN(10 << w.random.IntN(6))
	return func(message) bool {
		left--
		return left < 0
	}
}

// cutAnywhere cuts up to three times in a row, so that logins and recoveries are cut too.
func (w *world) cutAnywhere(s *side) error {
	for range 1 + w.random.IntN(3) {
		if _, err := w.ambush(s, w.anyMessage(), (*link).cut); err != nil {
			return err
		}
	}
	return nil
}

var commitText = []byte("COMMIT\x00")

func (w *world) loseCommitReply() error {
	isReply := func(m message) bool { return !m.fromClient && m.kind == 'C' && bytes.Equal(m.body, commitText) }
	_, err := w.ambush(&w.target, isReply, (*link).cut)
	return err
}

// delayCommit cuts the client off, and delivers its COMMIT later, when it may have reconnected.
func (w *world) delayCommit() error {
	delay := time.Duration(w.random.IntN(300)) * time.Millisecond
	isCommit := func(m message) bool { return m.fromClient && m.kind == 'P' && bytes.Contains(m.body, commitText) }
	_, err := w.ambush(&w.target, isCommit, func(l *link) {
		l.client.Close()
		time.Sleep(delay)
	})
	return err
}

// silenceOne leaves one link dead for good, and the server's session on it open. The others work.
func (w *world) silenceOne(s *side) error {
	l, err := w.ambush(s, w.anyMessage(), (*link).silence)
	if err != nil {
		return err
	}
	return w.await("cairn to give the silent link up", func() (bool, error) { return l.abandoned.Load(), nil })
}

// silenceAll lets nothing through to either database until both groups say so. The old links stay dead.
func (w *world) silenceAll() error {
	for _, s := range []*side{&w.source, &w.target} {
		s.proxy.befall((*link).silence)
		defer s.proxy.befall(nil)
	}
	for _, group := range []string{extract, replicat} {
		if _, err := w.awaitStatus(group, "suspend", func(s status) bool { return s.Substatus == "DISCONNECTED" }); err != nil {
			return err
		}
	}
	return nil
}
