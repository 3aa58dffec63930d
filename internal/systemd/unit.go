package systemd

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"github.com/cairn-cdc/cairn/internal/home"
)

// Unit is the name of a service.
type Unit string

// GroupUnit returns the cairn@ unit that supervises a group, or "" if none does.
func GroupUnit(ctx context.Context, h home.Home, group string) (Unit, error) {
	return serving(ctx, h, "cairn@"+strings.ToLower(group)+".service", "cairn@"+strings.ToUpper(group)+".service")
}

// ManagerUnit returns the unit that supervises a home's manager, or "" if none does.
func ManagerUnit(ctx context.Context, h home.Home) (Unit, error) {
	return serving(ctx, h, "cairn.service")
}

// serving returns the first of the units that works in the home and is enabled or in use.
func serving(ctx context.Context, h home.Home, units ...string) (Unit, error) {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	args := []string{"show", "--property=Id,UnitFileState,ActiveState,WorkingDirectory,Environment", "--"}
	out, err := exec.CommandContext(ctx, "systemctl", append(args, units...)...).Output()
	if ctx.Err() != nil {
		return "", fmt.Errorf("ask systemd about %s: %w", units[0], ctx.Err())
	} else if err != nil {
		return "", nil // systemd does not run this machine
	}
	for block := range strings.SplitSeq(string(out), "\n\n") {
		unit := map[string]string{}
		for line := range strings.SplitSeq(block, "\n") {
			name, value, _ := strings.Cut(line, "=")
			unit[name] = value
		}
		dir := unit["WorkingDirectory"]
		for variable := range strings.FieldsSeq(unit["Environment"]) {
			if value, ok := strings.CutPrefix(variable, "CAIRN_HOME="); ok {
				dir = value
			}
		}
		idle := unit["ActiveState"] == "inactive" || unit["ActiveState"] == "failed"
		if (!idle || strings.HasPrefix(unit["UnitFileState"], "enabled")) && sameFolder(dir, string(h)) {
			return Unit(unit["Id"]), nil
		}
	}
	return "", nil
}

func sameFolder(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Start starts the unit at once, also if it had given up or was waiting to restart.
func (u Unit) Start(ctx context.Context) error {
	_ = u.control(ctx, "reset-failed") // fails for a unit that is not loaded, which has nothing to reset
	return u.control(ctx, "restart")
}

// Stop stops the unit, and so cancels a restart that it was waiting for.
func (u Unit) Stop(ctx context.Context) error { return u.control(ctx, "stop") }

func (u Unit) control(ctx context.Context, verb string) error {
	out, err := exec.CommandContext(ctx, "systemctl", "--no-ask-password", verb, "--", string(u)).CombinedOutput()
	if err != nil {
		return fmt.Errorf("systemctl %s %s: %w: %s", verb, u, err, bytes.TrimSpace(out))
	}
	return nil
}
