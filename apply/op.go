package apply

// op is one record on one route.
type op struct{}
