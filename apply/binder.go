package apply

import (
	"context"
	"slices"
	"sync"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

// route is a Route with what the engine derives from it.
type route struct {
	*Route
	routePlace
	exceptions *route
	// identity is the unique key that Key covers, if there is one.
	identity *Unique
	// watchful says that a duplicate or missing row need not abend, so that
	// the row is looked for before it is written.
	watchful bool
	// lenient says that a transaction may go on after an op has failed.
	lenient bool
	// wholesale says that an error may set the whole transaction aside.
	wholesale bool
	// tidy lists the columns whose values may need respelling.
	tidy []int
	// habit belongs to the goroutine that plans.
	habit *habit
}

func newRoute(r *Route, place routePlace) *route {
	rt := &route{Route: r, routePlace: place}
	if r.Exceptions != nil {
		rt.exceptions = newRoute(r.Exceptions, place)
	}
	rt.lenient = r.Conflicts != nil
	for _, rule := range r.Policy {
		switch rule.Action {
		case errpolicy.Discard, errpolicy.Ignore, errpolicy.Exception:
			rt.lenient = true
		case errpolicy.TransDiscard, errpolicy.TransException:
			rt.wholesale = true
		}
	}
	if r.Target == nil {
		return rt
	}
	for i := range r.Target.Uniques {
		u := &r.Target.Uniques[i]
		if u.Identifies(r.Target) && subset(u.Columns, r.Key) && (rt.identity == nil || len(u.Columns) == len(r.Key)) {
			rt.identity = u
		}
	}
	for i, c := range r.Target.Columns {
		if c.Kind == trail.KindInt || c.EmptyIsNull {
			rt.tidy = append(rt.tidy, i)
		}
	}
	rt.watchful = r.Collisions.Handle || r.Collisions.InsertMissing || r.Collisions.OverrideDups || r.Conflicts != nil ||
		rt.decide(trail.OpInsert, errpolicy.DuplicateKey.Code()).Action != errpolicy.Abend ||
		rt.decide(trail.OpUpdate, errpolicy.RowMissing.Code()).Action != errpolicy.Abend
	return rt
}

func subset(some, all []int) bool {
	return !slices.ContainsFunc(some, func(c int) bool { return !slices.Contains(all, c) })
}

// decide returns the rule for an error on this route.
func (r *route) decide(op trail.Op, code errpolicy.Code) errpolicy.Rule {
	return r.Policy.Decide(errpolicy.Case{
		Code: code, Call: op == trail.OpCall, HasExceptions: r.Exceptions != nil, ResolvesConflicts: r.Conflicts != nil,
	})
}

// transform maps a record, and respells the values that the target would store differently.
func (r *route) transform(ctx context.Context, dst []Change, rec *trail.Record, env Env) ([]Change, error) {
	first := len(dst)
	out, err := r.Transform.Map(ctx, dst, rec, env)
	if err != nil {
		return dst, err
	}
	for i := first; i < len(out); i++ {
		out[i].Before, out[i].After = r.respell(out[i].Before), r.respell(out[i].After)
	}
	return out, nil
}

// binder resolves source tables to routes. It describes each target table
// once, so that all routes to a table share one *Table.
type binder struct {
	mapper   Mapper
	observer Observer
	// mu guards conn, which the planner borrows.
	mu     sync.Mutex
	conn   Conn
	tables map[trail.Name]*Table
	routes map[*trail.Table][]*route
	// following is nil if the schema is left alone; admitted is the last definition that it passed.
	following *following
	admitted  *trail.Table
}

func newBinder(mapper Mapper, observer Observer, conn Conn) *binder {
	return &binder{
		mapper: mapper, observer: observer, conn: conn,
		tables: map[trail.Name]*Table{}, routes: map[*trail.Table][]*route{},
	}
}

// bind returns a source table's routes. Only one goroutine at a time may call it.
func (b *binder) bind(ctx context.Context, source *trail.Table) ([]*route, error) {
	if routes, ok := b.routes[source]; ok {
		return routes, nil
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	bound, err := b.mapper.Bind(ctx, source, sharedDictionary{b.conn, b.tables})
	if err != nil {
		return nil, err
	}
	routes := make([]*route, len(bound))
	for i, r := range bound {
		routes[i] = newRoute(r, routePlace{fan: i, fans: len(bound)})
		if b.observer != nil {
			b.observer.Bound(r)
		}
	}
	b.routes[source] = routes
	return routes, nil
}

// borrow lends the binder's connection, which is never in a transaction.
func (b *binder) borrow(use func(Conn) error) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return use(b.conn)
}

// sharedDictionary returns the same *Table for every spelling of a name.
type sharedDictionary struct {
	Dictionary
	tables map[trail.Name]*Table
}

func (d sharedDictionary) Describe(ctx context.Context, name trail.Name) (*Table, error) {
	if t, ok := d.tables[name]; ok {
		return t, nil
	}
	t, err := d.Dictionary.Describe(ctx, name)
	if err != nil {
		return nil, err
	}
	if known, ok := d.tables[t.Name]; ok {
		t = known
	}
	d.tables[name], d.tables[t.Name] = t, t
	return t, nil
}
