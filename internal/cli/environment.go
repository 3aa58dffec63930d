package cli

import (
	"os"
	"slices"
	"strings"
)

// keepEnvironment returns a function that undoes any change to the environment. A group's
// SETENV may name its database, so it must not reach the next group that the process deals with.
func keepEnvironment() (restore func()) {
	kept := os.Environ()
	return func() {
		now := os.Environ()
		for _, entry := range now {
			if name, _, _ := strings.Cut(entry, "="); !slices.Contains(kept, entry) {
				_ = os.Unsetenv(name) // neither call can fail for a name that was in the environment
			}
		}
		for _, entry := range kept {
			if name, value, _ := strings.Cut(entry, "="); !slices.Contains(now, entry) {
				_ = os.Setenv(name, value)
			}
		}
	}
}
