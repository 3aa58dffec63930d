package postgres

import (
	"bytes"
	"context"
	"encoding/binary"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/trail"
)

const (
	// maxPrepared bounds a session's prepared statements.
	maxPrepared = 4000
	// maxKeptBuffer is the largest send buffer that is kept between flights.
	maxKeptBuffer = 4 << 20
	// smallFlight surely fits the socket's buffer, so it can be written before anything is read.
	smallFlight = 8 << 10
)

// wire queues statements and sends them as one flight. pgconn's own pipeline
// cannot carry a COPY, so the messages are framed here, values going straight
// into the send buffer.
type wire struct {
	pg    *pgconn.PgConn
	out   []byte
	steps []step
	// prepared maps SQL to statement names. parsing lists the flight's Parse
	// messages by their SQL, or "" if unnamed, to tell which the server skipped.
	prepared map[string]string
	parsing  []string
	serial   int
	// planning is what the flight has last set.
	planning planning
	// idle says that the server has no transaction open, and lastTag is its last command tag.
	idle    bool
	lastTag string
	broken  error
}

// step is one statement of a flight.
type step struct {
	// owner is the index that the caller knows it by, or noOwner.
	owner int
	verb  apply.Verb
	// rows is how many rows it must affect or return, or anyRows.
	rows   int
	chore  bool
	onRow  func(values [][]byte)
	onHead func(fields []pgproto3.FieldDescription)
}

const (
	noOwner = -1
	anyRows = -1
)

// param is a parameter: a value in text form, or else a column of rows as an array.
type param struct {
	value trail.Value
	array *array
}

func texts(values ...string) []param {
	params := make([]param, len(values))
	for i, v := range values {
		params[i].value = trail.Text(v)
	}
	return params
}

func newWire(pg *pgconn.PgConn) wire { return wire{pg: pg, prepared: map[string]string{}, idle: true} }

func (w *wire) open(kind byte) (start int) {
	w.out = append(w.out, kind, 0, 0, 0, 0)
	return len(w.out) - 4
}

func (w *wire) seal(start int) { binary.BigEndian.PutUint32(w.out[start:], uint32(len(w.out)-start)) }

func (w *wire) cstring(text string) { w.out = append(append(w.out, text...), 0) }

func (w *wire) parse(name, sql string) {
	start := w.open('P')
	w.cstring(name)
	w.cstring(sql)
	w.out = append(w.out, 0, 0)
	w.seal(start)
}

// query queues a statement that is prepared once for the session.
func (w *wire) query(sql string, params []param, onRow func([][]byte)) *step {
	name, ok := w.prepared[sql]
	if !ok {
		if len(w.prepared) >= maxPrepared {
			return w.once(sql, params, onRow)
		}
		w.serial++
		name = "s" + strconv.Itoa(w.serial)
		w.prepared[sql], w.parsing = name, append(w.parsing, sql)
		w.parse(name, sql)
	}
	return w.execute(name, params, onRow)
}

// once queues a statement that is planned for these parameters alone.
func (w *wire) once(sql string, params []param, onRow func([][]byte)) *step {
	w.parsing = append(w.parsing, "")
	w.parse("", sql)
	return w.execute("", params, onRow)
}

// chore queues a statement that steers the transaction, and that nothing can go on without.
func (w *wire) chore(sql string) { w.once(sql, nil, nil).chore = true }

func (w *wire) execute(name string, params []param, onRow func([][]byte)) *step {
	start := w.open('B')
	w.cstring("")
	w.cstring(name)
	w.out = binary.BigEndian.AppendUint16(w.out, uint16(len(params)))
	for i := range params {
		w.out = append(w.out, 0, 0)
		if params[i].array != nil {
			w.out[len(w.out)-1] = 1
		}
	}
	w.out = binary.BigEndian.AppendUint16(w.out, uint16(len(params)))
	for i := range params {
		if p := &params[i]; p.array != nil {
			w.out = p.array.appendTo(w.out)
		} else {
			w.out = appendValue(w.out, p.value)
		}
	}
	w.out = append(w.out, 0, 0)
	w.seal(start)
	w.out = append(w.out, executeMessage...)
	w.steps = append(w.steps, step{owner: noOwner, rows: anyRows, onRow: onRow})
	return &w.steps[len(w.steps)-1]
}

const (
	executeMessage  = "E\x00\x00\x00\x09\x00\x00\x00\x00\x00"
	describeMessage = "D\x00\x00\x00\x06P\x00"
	copyDoneMessage = "c\x00\x00\x00\x04"
	syncMessage     = "S\x00\x00\x00\x04"
)

// describeLast asks for the columns of the statement queued last.
func (w *wire) describeLast() {
	w.out = append(append(w.out[:len(w.out)-len(executeMessage)], describeMessage...), executeMessage...)
}

func appendValue(dst []byte, v trail.Value) []byte {
	if v.State != trail.Present {
		return append(dst, 0xff, 0xff, 0xff, 0xff)
	}
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(v.Text))), v.Text...)
}

// planning is how the server is to plan statements.
type planning uint8

const (
	// byIndex is the session's setting: no table is scanned.
	byIndex planning = iota
	// byOnePlan also keeps a statement's first plan, where the server would plan five more runs afresh.
	byOnePlan
	// freely lets it scan whole tables.
	freely
)

// plan sets the planning of the statements queued next, until the end of the flight.
func (w *wire) plan(p planning) {
	if w.planning == p {
		return
	}
	w.planning = p
	cacheMode := "auto"
	if p == byOnePlan {
		cacheMode = "force_generic_plan"
	}
	w.query(`SELECT set_config('enable_seqscan', $1, true), set_config('enable_bitmapscan', $1, true),
		set_config('plan_cache_mode', $2, true)`, texts(strconv.FormatBool(p == freely), cacheMode), nil)
}

// mark is a place in the queue.
type mark struct{ out, steps, parsing int }

func (w *wire) mark() mark { return mark{len(w.out), len(w.steps), len(w.parsing)} }

// retract drops what was queued since a mark.
func (w *wire) retract(m mark) {
	for _, sql := range w.parsing[m.parsing:] {
		delete(w.prepared, sql)
	}
	clear(w.steps[m.steps:])
	w.out, w.steps, w.parsing = w.out[:m.out], w.steps[:m.steps], w.parsing[:m.parsing]
}

// discard drops what is queued.
func (w *wire) discard() { w.reset(0) }

// reset empties the queue, of whose Parse messages the server has taken the first parsed.
func (w *wire) reset(parsed int) {
	w.retract(mark{parsing: parsed})
	w.parsing, w.planning = w.parsing[:0], byIndex
	if cap(w.out) > maxKeptBuffer {
		w.out = nil
	}
}

// fly sends what is queued and reads the replies. It returns the first failure with its step's owner.
func (w *wire) fly(ctx context.Context) (owner int, err error) {
	if w.broken == nil && ctx.Err() != nil {
		w.broken = Classify(ctx.Err())
	}
	if w.broken != nil {
		w.discard()
		return 0, w.broken
	}
	w.plan(byIndex)
	w.out = append(w.out, syncMessage...)
	socket := w.pg.Conn()
	defer context.AfterFunc(ctx, w.interrupt)()
	// The server may fill its side of the socket before it has read all of ours.
	written := make(chan struct{})
	send := func(out []byte) {
		defer close(written)
		if _, err := socket.Write(out); err != nil {
			// The reader may still find the server's last words.
			socket.SetReadDeadline(time.Now().Add(time.Second)) //nolint:errcheck // the reader reports a dead socket
		}
	}
	if len(w.out) <= smallFlight {
		send(w.out)
	} else {
		go send(w.out)
	}
	r := replies{wire: w}
	if err := r.read(); err != nil {
		socket.Close()
		w.broken, r.err = err, err
	}
	<-written
	w.reset(r.parsed)
	return max(r.owner, 0), r.err
}

// interrupt ends the flight in progress, and the server's work on it.
func (w *wire) interrupt() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	w.pg.CancelRequest(ctx) //nolint:errcheck // closing the socket ends the session in any case
	w.pg.Conn().Close()
}

// replies reads the server's answer to a flight.
type replies struct {
	*wire
	// done counts the steps completed, and parsed the Parse messages.
	done, parsed int
	owner        int
	err          error
}

// read consumes messages until the server is ready. It returns an error only if the connection is lost.
func (r *replies) read() error {
	frontend := r.pg.Frontend()
	for {
		msg, err := frontend.Receive()
		if err != nil {
			return Classify(err)
		}
		switch msg := msg.(type) {
		case *pgproto3.ParseComplete:
			r.parsed++
		case *pgproto3.RowDescription:
			r.steps[r.done].onHead(msg.Fields)
		case *pgproto3.DataRow:
			if onRow := r.steps[r.done].onRow; onRow != nil {
				onRow(msg.Values)
			}
		case *pgproto3.CommandComplete:
			r.complete(msg.CommandTag)
		case *pgproto3.EmptyQueryResponse:
			r.done++
		case *pgproto3.ErrorResponse:
			if lost := r.fail(pgconn.ErrorResponseToPgError(msg)); lost != nil {
				return lost
			}
		case *pgproto3.ReadyForQuery:
			r.idle = msg.TxStatus == 'I'
			return nil
		}
	}
}

func (r *replies) complete(tag []byte) {
	s := &r.steps[r.done]
	if r.done++; r.done == len(r.steps) {
		r.lastTag = string(tag)
	}
	if s.rows != anyRows && r.err == nil {
		if n, _ := strconv.Atoi(string(tag[bytes.LastIndexByte(tag, ' ')+1:])); n != s.rows {
			r.owner, r.err = s.owner, apply.ErrMismatch
		}
	}
}

// fail records an error, and returns it if it ends the session.
func (r *replies) fail(cause *pgconn.PgError) error {
	s := &r.steps[min(r.done, len(r.steps)-1)]
	err := classifyServer(cause, s.verb)
	if fatal := cause.SeverityUnlocalized != "ERROR"; fatal || s.chore {
		if err.Code.Class != errpolicy.ClassConnection {
			err.Code = errpolicy.ConnectionLost.Code()
		}
		return err
	}
	if r.err == nil {
		r.owner, r.err = s.owner, err
	}
	return nil
}

// value runs a query and returns the first column of its last row, or "".
func (w *wire) value(ctx context.Context, sql string, params []param) (string, error) {
	var value string
	w.query(sql, params, func(values [][]byte) { value = string(values[0]) })
	_, err := w.fly(ctx)
	return value, err
}
