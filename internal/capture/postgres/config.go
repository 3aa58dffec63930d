package postgres

import (
	"time"

	"github.com/jackc/pgx/v5"
	"go.uber.org/zap"

	"github.com/cairn-cdc/cairn/internal/capture"
	"github.com/cairn-cdc/cairn/internal/param"
)

// Config describes one Extract.
type Config struct {
	// Group is the Extract's name, in lower case.
	Group string
	// Source is the login. It is copied, not changed.
	Source *pgx.ConnConfig
	// Trail is the trail's prefix, as an absolute path.
	Trail string
	// Params is what the parameter file says.
	Params *param.Extract

	// The rest serves Run only.

	// Once ends Run when the trail has all that the source had committed at its start.
	Once     bool
	Observer capture.Observer
	Log      *zap.Logger
}

func (c Config) heartbeat() time.Duration {
	if every := c.Params.Heartbeat.Value; every > 0 {
		return every
	}
	return capture.DefaultHeartbeat
}
