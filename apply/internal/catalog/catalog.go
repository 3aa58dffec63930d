// Package catalog holds what targets share about names and about noticing
// that a table has changed.
package catalog

import (
	"errors"
	"reflect"
	"slices"
	"strings"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// Resolve picks the name that want means: the one spelled exactly so, or else
// the only one that differs in case alone. want must have its schema.
func Resolve(want trail.Name, names []trail.Name) (trail.Name, error) {
	want.Catalog = ""
	var alike []trail.Name
	for _, n := range names {
		if strings.EqualFold(n.Table, want.Table) && strings.EqualFold(n.Schema, want.Schema) {
			alike = append(alike, n)
		}
	}
	for _, narrow := range []func(trail.Name) bool{
		func(n trail.Name) bool { return n.Schema == want.Schema },
		func(n trail.Name) bool { return n.Table == want.Table },
	} {
		if slices.ContainsFunc(alike, narrow) {
			alike = slices.DeleteFunc(alike, func(n trail.Name) bool { return !narrow(n) })
		}
	}
	switch len(alike) {
	case 0:
		return want, apply.Errorf(errpolicy.TableMissing, "table %s does not exist in the target", want)
	case 1:
		return alike[0], nil
	}
	return want, apply.Setupf("%s could mean %s or %s; spell it exactly, in double quotes", want, alike[0], alike[1])
}

// Missing reports whether err says that a table does not exist.
func Missing(err error) bool {
	e, ok := errors.AsType[*apply.Error](err)
	return ok && e.Code.Number == errpolicy.TableMissing
}

// Watch remembers what a session has been told about tables. Its zero value is ready.
type Watch struct {
	seen map[trail.Name]*apply.Table // nil for a missing table
}

// Note records the outcome of describing a name.
func (w *Watch) Note(name trail.Name, t *apply.Table, err error) {
	if err != nil && !Missing(err) {
		return
	}
	if w.seen == nil {
		w.seen = map[trail.Name]*apply.Table{}
	}
	w.seen[name] = t
}

// Changed reports whether describing any noted name now has another outcome.
func (w *Watch) Changed(describe func(trail.Name) (*apply.Table, error)) (bool, error) {
	for name, was := range w.seen {
		now, err := describe(name)
		switch {
		case apply.ClassOf(err) == errpolicy.ClassSetup:
			return true, nil
		case err != nil && !Missing(err):
			return false, err
		case !reflect.DeepEqual(was, now):
			return true, nil
		}
	}
	return false, nil
}
