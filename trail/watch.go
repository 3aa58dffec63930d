package trail

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/fsnotify/fsnotify"
)

// pollEvery bounds the delay where no events come, as on shared storage.
const pollEvery = 200 * time.Millisecond

// Watcher does a Cursor's waiting. It holds nothing until its first Wait.
type Watcher struct {
	// Prefix is what the paths of the watched files start with.
	Prefix string
	events *fsnotify.Watcher
}

// Wait returns when one of the files may have changed since the last call, or with the context's error.
func (w *Watcher) Wait(ctx context.Context) error {
	if w.events == nil && w.start() {
		return ctx.Err() // a change may have come before the watch
	}
	var (
		events <-chan fsnotify.Event
		lost   <-chan error
	)
	if w.events != nil {
		events, lost = w.events.Events, w.events.Errors
	}
	poll := time.NewTimer(pollEvery)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case event := <-events:
			if strings.HasPrefix(filepath.Base(event.Name), filepath.Base(w.Prefix)) {
				return nil
			}
		case <-lost: //nolint:errcheck // it says that events were lost, so anything may have changed
			return nil
		case <-poll.C:
			return nil
		}
	}
}

// start tries to watch the folder. Without events, polling still works.
func (w *Watcher) start() bool {
	if _, err := os.Stat(filepath.Dir(w.Prefix)); err != nil {
		return false
	}
	events, err := fsnotify.NewWatcher()
	if err != nil {
		return false
	}
	if events.Add(filepath.Dir(w.Prefix)) != nil {
		events.Close()
		return false
	}
	w.events = events
	return true
}

// Close releases the watch.
func (w *Watcher) Close() error {
	if w.events == nil {
		return nil
	}
	return w.events.Close()
}
