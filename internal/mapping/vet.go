package mapping

import (
	"context"
	"fmt"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
)

// Vet describes each table that a MAP may write to, and returns the first refusal.
func (m *Mapper) Vet(ctx context.Context, target apply.Dictionary) error {
	if m.settings.FireTriggers.Value {
		return nil
	}
	tables, err := target.Tables(ctx)
	if err != nil {
		return fmt.Errorf("list the target's tables: %w", err)
	}
	checker := Checker{mapper: m}
	for _, s := range m.settings.Maps {
		for _, source := range checker.addGuesses(nil, s, tables) {
			if !s.Source.Selects(source.Name, m.settings.Excludes) {
				continue
			}
			if _, err := target.Describe(ctx, targetName(s, source.Name)); err != nil && apply.ClassOf(err) != errpolicy.ClassRecord {
				return fmt.Errorf("the MAP at %s: %w", s.Pos.Origin(), err)
			}
		}
	}
	return nil
}
