package systemd

import (
	"context"
	"errors"
	"testing"
)

func TestUnansweredQuestionIsNotTakenForNoUnit(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	ctx, cancel := context.WithCancel(t.Context())
	if unit, err := GroupUnit(ctx, ".", "rep1"); unit != "" || err != nil {
		t.Errorf("with no systemctl: %q, %v", unit, err)
	}
	cancel()
	if _, err := GroupUnit(ctx, ".", "rep1"); !errors.Is(err, context.Canceled) {
		t.Errorf("when cut short: %v", err)
	}
}
