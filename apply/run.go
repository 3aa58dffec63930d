package apply

import (
	"context"
	"errors"
)

// Run applies the trail until it is stopped, reaches its end or fails.
func Run(context.Context, Config) error { return errors.ErrUnsupported }
