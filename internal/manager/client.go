package manager

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/cairn-cdc/cairn/internal/control"
	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/internal/systemd"
)

// patience is how long a command waits for the manager to act, and glance for it to say that it is there.
const (
	patience = 30 * time.Second
	glance   = 2 * time.Second
)

// ErrNotRunning says that the home has no manager.
var ErrNotRunning = errors.New("the manager is not running")

type verb string

const (
	verbInfo    verb = "INFO"
	verbRetries verb = "RETRIES"
	verbLaunch  verb = "START"
	verbHold    verb = "HOLD"
	verbRefresh verb = "REFRESH"
	verbStop    verb = "STOP"
)

type request struct {
	Verb  verb   `json:"verb"`
	Group string `json:"group,omitempty"`
}

// Info describes a home's manager.
type Info struct {
	// Status is RUNNING or STOPPED.
	Status      group.State `json:"status"`
	PID         int         `json:"pid"`
	Started     time.Time   `json:"started,omitzero"`
	MetricsAddr string      `json:"metrics_addr"`
}

// Retry is the manager's next try for a group that has failed.
type Retry struct {
	At time.Time `json:"at"`
	// Failures counts those in a row. At Limit the group is BROKEN.
	Failures int `json:"failures"`
	Limit    int `json:"limit"`
}

func (r Retry) String() string {
	return fmt.Sprintf("failure %d of %d, next try at %s", r.Failures, r.Limit, r.At.Local().Format(time.DateTime))
}

type reply struct {
	Info
	Retries map[string]Retry `json:"retries,omitempty"`
}

func call(ctx context.Context, h home.Home, r request) (reply, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	answer, err := control.Call[reply](ctx, socketPath(h), r)
	if errors.Is(err, control.ErrNoListener) {
		return answer, ErrNotRunning
	} else if err != nil {
		return answer, fmt.Errorf("%s request to the manager: %w", r.Verb, err)
	}
	return answer, nil
}

// Inspect says whether the home's manager runs. It is an error if one is there and does not answer.
func Inspect(ctx context.Context, h home.Home) (Info, error) {
	ctx, cancel := context.WithTimeout(ctx, glance)
	defer cancel()
	answer, err := call(ctx, h, request{Verb: verbInfo})
	if errors.Is(err, ErrNotRunning) {
		return Info{Status: group.Stopped}, nil
	}
	return answer.Info, err
}

// Retries returns the restarts that the manager is counting down to, by group. One that does not answer has none.
func Retries(ctx context.Context, h home.Home) map[string]Retry {
	ctx, cancel := context.WithTimeout(ctx, glance)
	defer cancel()
	answer, _ := call(ctx, h, request{Verb: verbRetries})
	return answer.Retries
}

// Refresh has the manager read mgr.prm again.
func Refresh(ctx context.Context, h home.Home) error {
	_, err := call(ctx, h, request{Verb: verbRefresh})
	return err
}

// Stop ends the manager, and returns when it has ended. Its groups keep running.
func Stop(ctx context.Context, h home.Home) error {
	if _, err := call(ctx, h, request{Verb: verbStop}); err != nil {
		return err
	}
	lock, err := awaitLock(ctx, h, patience)
	if err != nil {
		return fmt.Errorf("wait for the manager to end: %w", err)
	}
	return lock.Close()
}

// Start runs the manager in the background, through its unit if it has one, and returns when it answers.
func Start(ctx context.Context, h home.Home) (Info, error) {
	if info, err := Inspect(ctx, h); err != nil {
		return info, err
	} else if info.Status == group.Running {
		return info, ErrRunning
	}
	if unit, err := systemd.ManagerUnit(ctx, h); err != nil {
		return Info{}, err
	} else if unit != "" {
		if err := unit.Start(ctx); err != nil {
			return Info{}, err
		}
		return Inspect(ctx, h)
	}
	output := group.Group{Home: h, Name: param.ManagerName}.OutputPath()
	ended, err := group.SpawnCommand(h, output, "manager")
	if err != nil {
		return Info{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		select {
		case <-ctx.Done():
			return Info{}, fmt.Errorf("wait for the manager to start: %w", ctx.Err())
		case err := <-ended:
			said, _ := os.ReadFile(output) // only to explain
			return Info{}, fmt.Errorf("the manager did not start (%w): %s", cmp.Or(err, ErrNotRunning), bytes.TrimSpace(said))
		case <-time.After(20 * time.Millisecond):
			if info, _ := Inspect(ctx, h); info.Status == group.Running {
				return info, nil
			}
		}
	}
}

// Launcher leaves a start to the group's supervisor, and tells w which that is:
// its own unit, or else the manager. With neither, the group runs unsupervised.
func Launcher(w io.Writer) group.Launcher {
	return func(ctx context.Context, g group.Group) error {
		if unit, err := systemd.GroupUnit(ctx, g.Home, g.Name); err != nil {
			return err
		} else if unit != "" {
			fmt.Fprintf(w, "Sending START request to %s ...\n", unit)
			return unit.Start(ctx)
		}
		_, err := call(ctx, g.Home, request{Verb: verbLaunch, Group: g.Name})
		if errors.Is(err, ErrNotRunning) {
			return group.Detached(ctx, g)
		}
		fmt.Fprintln(w, "Sending START request to MANAGER ...")
		return err
	}
}

// Hold keeps a group that is down from being restarted, by the manager or by its unit.
func Hold(ctx context.Context, g group.Group) error {
	if unit, err := systemd.GroupUnit(ctx, g.Home, g.Name); err != nil {
		return err
	} else if unit != "" {
		if err := unit.Stop(ctx); err != nil {
			return err
		}
	}
	// Only the manager knows of a process that it has launched and that has yet to show itself.
	// With no answer from it, the hold below is still the best that can be done.
	_, _ = call(ctx, g.Home, request{Verb: verbHold, Group: g.Name})
	return g.Hold()
}
