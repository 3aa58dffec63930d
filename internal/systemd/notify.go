// Package systemd speaks to the service manager: it reports a process's health,
// and finds and steers the unit that serves a group. Without systemd, there is
// nothing to report to and there are no units.
package systemd

import (
	"context"
	"time"

	"github.com/coreos/go-systemd/v22/daemon"
)

// Notify says that the service is ready. It then feeds the watchdog for as long
// as alive keeps returning, and says that the service is stopping when ctx ends.
func Notify(ctx context.Context, alive func()) {
	tell(daemon.SdNotifyReady)
	var feed <-chan time.Time
	if limit, _ := daemon.SdWatchdogEnabled(false); limit > 0 {
		feed = time.Tick(limit / 3)
	}
	go func() {
		for {
			select {
			case <-ctx.Done():
				tell(daemon.SdNotifyStopping)
				return
			case <-feed:
				alive()
				tell(daemon.SdNotifyWatchdog)
			}
		}
	}()
}

// tell ignores a failure, which systemd will see as a time-out.
func tell(state string) { _, _ = daemon.SdNotify(false, state) }
