package group

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/control"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/statefile"
)

const (
	// launchPatience is how long Start waits for the process to show itself,
	// and startPatience for it to get past STARTING. An Extract has slotPatience,
	// since it captures nothing that commits before it has its slot.
	launchPatience = 30 * time.Second
	startPatience  = 3 * time.Second
	slotPatience   = 30 * time.Second
	// stopGrace is how long a pending transaction may go on after a stop request.
	stopGrace = 10 * time.Second
	// replyPatience is how long a command waits for a process to answer.
	replyPatience = 10 * time.Second
)

// ErrNotRunning says that a command needs the group's process.
var ErrNotRunning = errors.New("is not running")

// Launcher has "cairn run" begin for a group, in the background.
type Launcher func(ctx context.Context, g Group) error

// Spawn starts "cairn run" for the group, in a session of its own so that it
// outlives the caller. The channel gives the result of waiting for it.
func (g Group) Spawn(flags ...string) (<-chan error, error) {
	return SpawnCommand(g.Home, g.OutputPath(), append([]string{"run", g.Name, "--unless-running"}, flags...)...)
}

// SpawnCommand is Spawn for any cairn command in a home. Its standard error goes to a file.
func SpawnCommand(h home.Home, outputPath string, args ...string) (<-chan error, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	if err := os.MkdirAll(filepath.Dir(outputPath), 0o750); err != nil {
		return nil, err
	}
	output, err := os.OpenFile(outputPath, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer output.Close()
	cmd := exec.Command(program, append(args, "--home", string(h))...)
	cmd.Dir, cmd.Stderr = string(h), output
	cmd.Env = append(os.Environ(), "NOTIFY_SOCKET=", "WATCHDOG_USEC=") // those are the caller's own
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		return nil, fmt.Errorf("start cairn %s: %w", strings.Join(args, " "), err)
	}
	ended := make(chan error, 1)
	go func() { ended <- cmd.Wait() }()
	return ended, nil
}

// Detached is the Launcher for a group that has no supervisor.
func Detached(_ context.Context, g Group) error {
	_, err := g.Spawn()
	return err
}

// Start is an operator's start: it forgets past failures, leaves the options
// for the process to find, and launches it. It returns the status once the
// process is past STARTING, or has been there for its kind's patience.
func (g Group) Start(ctx context.Context, options apply.Start, launch Launcher) (Status, error) {
	asked := time.Now()
	err := g.amend(func(s *Status) error {
		s.Failures = 0
		if s.State == Broken {
			s.Life = s.enter(Condition{State: Stopped, Message: "about to be started"}, asked)
		}
		return statefile.Cache(g.startPath(), options)
	})
	if err != nil {
		return Status{}, err
	}
	defer os.Remove(g.startPath()) // options that this start did not use must not reach a later one
	if err := launch(ctx, g); err != nil {
		return Status{}, err
	}
	s, err := g.await(ctx, launchPatience, func(s Status) bool { return s.Started.After(asked) })
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no process of %s has appeared; see %s, or its unit's journal", g, g.OutputPath())
	}
	if err != nil {
		return s, err
	}
	patience := startPatience
	if g.describe(&s); s.Kind == Extract {
		patience = slotPatience
	}
	s, err = g.await(ctx, patience, func(s Status) bool { return s.State != Starting })
	if errors.Is(err, context.DeadlineExceeded) {
		err = nil
	}
	return s, err
}

// RequestStop asks the process to stop at the end of its transaction, and returns its status.
func (g Group) RequestStop(ctx context.Context) (Status, error) {
	return g.send(ctx, request{Verb: verbStop})
}

// ForceStop asks the process to roll its transaction back and stop, and returns its status.
func (g Group) ForceStop(ctx context.Context) (Status, error) {
	return g.send(ctx, request{Verb: verbForceStop})
}

// AwaitEnd waits until the process with this PID has left the group.
func (g Group) AwaitEnd(ctx context.Context, pid int) (Status, error) {
	s, err := g.await(ctx, stopGrace+time.Minute, func(s Status) bool {
		return s.Active && s.PID != pid || !s.Active && !g.seatTaken()
	})
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("process %d of %s has not ended", pid, g)
	}
	return s, err
}

// Kill ends the process at once, and returns the PID that it had.
func (g Group) Kill(ctx context.Context) (int, error) {
	s, err := g.Life(ctx)
	if err != nil {
		return 0, err
	}
	if !s.Active || s.PID <= 0 {
		return 0, fmt.Errorf("%s %w", g, ErrNotRunning)
	}
	if host, _ := os.Hostname(); s.Host != host {
		return 0, fmt.Errorf("%s runs on %s, and can be killed only there", g, s.Host)
	}
	_, _ = g.glance(ctx, request{Verb: verbStats}) // a process that still answers saves its counters
	if err := syscall.Kill(s.PID, syscall.SIGKILL); err != nil {
		return 0, fmt.Errorf("kill process %d: %w", s.PID, err)
	}
	_, err = g.AwaitEnd(ctx, s.PID)
	return s.PID, err
}

// Hold marks a group that is down as stopped by hand, so that no supervisor starts it again.
// One in ERROR or BROKEN stays as it is.
func (g Group) Hold() error {
	return g.amend(func(s *Status) error {
		if s.State != InError && s.State != Broken {
			s.Life = s.enter(Condition{State: Stopped, Message: "stopped on request"}, time.Now())
			s.Held = true
		}
		return nil
	})
}

// MarkBroken records that the supervisor has given up on a group that is down.
func (g Group) MarkBroken() error {
	return g.amend(func(s *Status) error {
		if s.State != Broken {
			s.Life = s.enter(Condition{State: Broken, Message: fmt.Sprintf(
				"failed %d times in a row, and stays down until 'cairn start %s'; last: %s", s.Failures, g.Name, s.Message)}, time.Now())
		}
		return nil
	})
}

// ResetFailures sets the count of failures to 0, whether the group runs or not.
func (g Group) ResetFailures(ctx context.Context) error {
	err := g.amend(func(s *Status) error { s.Failures = 0; return nil })
	if errors.Is(err, ErrRunning) {
		_, err = g.send(ctx, request{Verb: verbResetFailures})
	}
	return err
}

// amend changes the status of a group that is down, and keeps it from starting meanwhile.
func (g Group) amend(change func(*Status) error) error {
	seat, err := g.awaitSeat()
	if err != nil {
		return err
	}
	defer seat.leave()
	s, err := g.storedStatus()
	if err != nil {
		return err
	}
	s = s.vanished()
	if err := change(&s); err != nil {
		return err
	}
	if !seat.held() { // a standby has taken over, and the status is its to write
		return nil
	}
	return statefile.Write(g.statusPath(), s)
}

// send makes a request of the group's process, and returns its status.
func (g Group) send(ctx context.Context, r request) (Status, error) {
	ctx, cancel := context.WithTimeout(ctx, replyPatience)
	defer cancel()
	answer, err := control.Call[reply](ctx, g.socketPath(), r)
	if errors.Is(err, control.ErrNoListener) {
		return Status{}, fmt.Errorf("%s %w", g, ErrNotRunning)
	} else if err != nil {
		return Status{}, fmt.Errorf("%s request to %s: %w", r.Verb, g, err)
	}
	return answer.Status, nil
}

func (g Group) await(ctx context.Context, patience time.Duration, done func(Status) bool) (Status, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for delay := 2 * time.Millisecond; ; delay = min(2*delay, 50*time.Millisecond) {
		s, err := g.Life(ctx)
		if err != nil || done(s) {
			return s, err
		}
		if !pause(ctx, delay) {
			return s, ctx.Err()
		}
	}
}
