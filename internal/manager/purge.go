package manager

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/cairn-cdc/cairn/internal/capture"
	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/param"
	"github.com/cairn-cdc/cairn/trail"
)

// seqnoDigits is the length of the number that ends a trail file's name.
const seqnoDigits = 9

// retention is what the PURGEOLDEXTRACTS of one trail keep, beyond what its readers need.
type retention struct {
	age   time.Duration
	files int
	// every is how often the trail is looked at.
	every time.Duration
}

// retentions returns the trails that the rules name, by prefix. Where rules overlap, whatever one keeps is kept.
func retentions(h home.Home, settings *param.Manager) map[string]retention {
	all := map[string]retention{}
	for _, rule := range settings.Purges {
		every := cmp.Or(rule.Every, settings.CheckEvery.Value, choresEvery)
		for _, prefix := range trailsMatching(h, rule.Trail) {
			r := all[prefix]
			all[prefix] = retention{max(r.age, rule.MinKeep), max(r.files, rule.MinKeepFiles), min(cmp.Or(r.every, every), every)}
		}
	}
	return all
}

// trailsMatching returns the prefixes that match a pattern and have files. The home's own path is no pattern.
func trailsMatching(h home.Home, pattern string) []string {
	literal := strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`).Replace(string(h))
	paths, _ := filepath.Glob(home.Home(literal).Path(pattern) + strings.Repeat("[0-9]", seqnoDigits))
	prefixes := map[string]bool{}
	for _, path := range paths {
		if name := filepath.Base(path); name[0] != '.' {
			prefixes[group.RealPrefix(path[:len(path)-seqnoDigits])] = true
		}
	}
	return slices.Sorted(maps.Keys(prefixes))
}

// purge removes the files of a trail that all its readers are past, oldest first. It
// returns those removed, and an error if it cannot be sure of what is needed.
func purge(ctx context.Context, h home.Home, prefix string, keep retention) (removed []string, err error) {
	files, err := trail.Files(prefix)
	if err != nil || len(files) <= max(keep.files, 1) {
		return nil, err
	}
	readers, err := group.Readers(ctx, h, prefix)
	if err != nil {
		return nil, err
	}
	if len(readers) == 0 {
		return nil, fmt.Errorf("no Replicat is known to read %s", prefix)
	}
	// The writer resumes from the file that has its last commit.
	end, err := capture.Open(prefix).End()
	if err != nil {
		return nil, err
	}
	slowest := slices.MinFunc(readers, func(a, b group.Reader) int { return cmp.Compare(a.Seqno, b.Seqno) })
	for _, file := range files[:len(files)-max(keep.files, 1)] {
		info, err := os.Stat(file.Path)
		if err != nil || file.Seqno >= end.Seqno || keep.age > 0 && time.Since(info.ModTime()) < keep.age {
			return removed, err
		}
		if file.Seqno >= slowest.Seqno {
			return removed, heldFor(slowest)
		}
		if err := os.Remove(file.Path); err != nil {
			return removed, err
		}
		removed = append(removed, file.Path)
	}
	return removed, nil
}

// heldFor explains a hold that an operator could not see in this home.
func heldFor(r group.Reader) error {
	if r.Mark == "" {
		return nil
	}
	return fmt.Errorf("%s of %s on %s has yet to read them; if that group is gone, remove %s", r.Group, r.Home, r.Host, r.Mark)
}
