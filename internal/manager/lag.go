package manager

import (
	"cmp"
	"fmt"
	"time"

	"go.uber.org/zap/zapcore"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/param"
)

// defaultLagReport is how often a lag that stays over a threshold is logged again.
const defaultLagReport = time.Hour

// lagBand says which threshold a lag is over.
type lagBand uint8

const (
	lagNormal lagBand = iota
	lagInfo
	lagCritical
)

// lagWatch is what was last logged of one group's lag.
type lagWatch struct {
	band lagBand
	said time.Time
}

// remark returns what to log of a group's lag, or "". A threshold is reported
// when it is crossed, either way, and again every LAGREPORT.
func (w *lagWatch) remark(settings *param.Manager, s group.Status, now time.Time) (zapcore.Level, string) {
	lag := s.Lag()
	band, level, verdict := lagNormal, zapcore.InfoLevel, ""
	switch {
	case settings.LagCritical.Given() && lag > settings.LagCritical.Value:
		band, level = lagCritical, zapcore.WarnLevel
		verdict = ", which is critical: over LAGCRITICAL " + settings.LagCritical.Value.String()
	case settings.LagInfo.Given() && lag > settings.LagInfo.Value:
		band, verdict = lagInfo, ", over LAGINFO "+settings.LagInfo.Value.String()
	case w.band != lagNormal:
		verdict = ", back to normal"
	}
	// With no threshold, LAGREPORT reports any lag.
	repeats := band != lagNormal || settings.LagReport.Given() && !settings.LagInfo.Given() && !settings.LagCritical.Given()
	if band == w.band && (!repeats || now.Sub(w.said) < cmp.Or(settings.LagReport.Value, defaultLagReport)) {
		return level, ""
	}
	w.band, w.said = band, now
	return level, fmt.Sprintf("lag of %s (%s) is %s%s", group.Group{Name: s.Group}, s.Label(), lag.Round(time.Second), verdict)
}
