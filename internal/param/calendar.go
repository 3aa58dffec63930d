package param

import "time"

// Moment is a time of day, on every day or on one day of the week.
type Moment struct {
	Hour, Minute int
	// Weekly limits it to Day.
	Weekly bool
	Day    time.Weekday
}

// Calendar is the moments that AT and ON clauses name.
type Calendar []Moment

// Next returns the first moment later than a time, in that time's zone. It
// returns the zero time if the calendar is empty.
func (c Calendar) Next(after time.Time) time.Time {
	var first time.Time
	year, month, day := after.Date()
	for _, m := range c {
		for ahead := range 8 {
			t := time.Date(year, month, day+ahead, m.Hour, m.Minute, 0, 0, after.Location())
			if t.After(after) && (!m.Weekly || t.Weekday() == m.Day) && (first.IsZero() || t.Before(first)) {
				first = t
			}
		}
	}
	return first
}
