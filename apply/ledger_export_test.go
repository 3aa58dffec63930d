package apply

// Advance lets the ledger's tests commit as the engine does.
func (l *Ledger) Advance(from, to Checkpoint) Statement { return l.advance(from, to) }

// Record lets the ledger's tests discard as the engine does.
func (l *Ledger) Record(entries []Discard) ([]Statement, error) { return l.record(entries) }
