package apply

// Ledger is a group's view of cairn's own tables in the target.
type Ledger struct{}
