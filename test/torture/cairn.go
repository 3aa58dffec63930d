package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"
)

// status is what "cairn info" says of a group.
type status struct {
	Group, Status, Substatus, Message string
	Active                            bool
	PID                               int
	Seqno                             int64
}

func (s status) String() string {
	return fmt.Sprintf("%s is %s %s: %s", s.Group, s.Status, s.Substatus, s.Message)
}

func (w *world) prepare(ctx context.Context, args ...string) *exec.Cmd {
	return exec.CommandContext(ctx, w.cairn, append([]string{"--home", w.dir}, args...)...)
}

// command runs cairn to its end, also after an interrupt, since it is how a world's processes are ended.
func (w *world) command(args ...string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	var log strings.Builder
	cmd := w.prepare(ctx, args...)
	cmd.Stderr = &log
	out, err := cmd.Output()
	if err != nil {
		return out, fmt.Errorf("cairn %s: %w: %s%s", strings.Join(args, " "), err, out, &log)
	}
	return out, nil
}

func (w *world) do(args ...string) error {
	_, err := w.command(args...)
	return err
}

// spawn leaves cairn running until end sends it a signal and waits for it.
func (w *world) spawn(args ...string) (end func(syscall.Signal), err error) {
	cmd := w.prepare(w.ctx, args...)
	return func(s syscall.Signal) {
		if cmd.Process.Signal(s) == nil {
			_ = cmd.Wait() // the signal is its error
		}
	}, cmd.Start()
}

func (w *world) status(group string) (s status, err error) {
	out, err := w.command("info", group, "--json")
	if err != nil {
		return s, err
	}
	return s, json.Unmarshal(out, &s)
}

// awaitStatus returns the first status that is wanted.
func (w *world) awaitStatus(group, what string, wanted func(status) bool) (s status, err error) {
	err = w.await(group+" to "+what, func() (done bool, err error) {
		s, err = w.status(group)
		return wanted(s), err
	})
	if err != nil {
		return s, fmt.Errorf("%w; %s", err, s)
	}
	return s, nil
}

// signal sends a signal to a group's process, and returns its pid.
func (w *world) signal(group string, signal syscall.Signal) (int, error) {
	s, err := w.status(group)
	if err != nil {
		return 0, err
	}
	if s.PID <= 0 {
		return 0, fmt.Errorf("there is no process: %s", s)
	}
	return s.PID, syscall.Kill(s.PID, signal)
}

var errEnded = errors.New("a group has ended")

// bothActive fails if a group has ended.
func (w *world) bothActive() error {
	for _, group := range []string{extract, replicat} {
		if s, err := w.status(group); err != nil {
			return err
		} else if !s.Active {
			return fmt.Errorf("%w: %s", errEnded, s)
		}
	}
	return nil
}
