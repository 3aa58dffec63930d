package postgres

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"regexp"
	"strings"

	"github.com/cairn-cdc/cairn/trail"
)

// Slot is the state of an Extract's replication slot.
type Slot struct {
	Name string
	// Exists is false before the first run, and if the slot was dropped.
	Exists bool
	// Active says that an Extract is reading the slot.
	Active bool
	// Lost says that the server has invalidated the slot.
	Lost bool
	// Held is the bytes of WAL that the server keeps for the slot.
	Held int64

	confirmed lsn
}

var notInSlotName = regexp.MustCompile(`[^a-z0-9_]`)

// slotName names a group's slot and publication. Slots belong to the whole
// cluster, so the name has the database's OID.
func (db *database) slotName(group string) string {
	const longest = 32
	name := notInSlotName.ReplaceAllString(group, "_")
	if name != group || len(name) > longest {
		name = fmt.Sprintf("%.*s_%08x", longest, name, crc32.ChecksumIEEE([]byte(group)))
	}
	return fmt.Sprintf("cairn_%s_%d", name, db.oid)
}

func (db *database) slot(ctx context.Context, name string) (Slot, error) {
	s := Slot{Name: name}
	// Only versions from 17 have invalidation_reason.
	err := db.get(ctx, `SELECT true, active,
			coalesce(wal_status = 'lost', false) OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL,
			coalesce(greatest(pg_current_wal_lsn() - restart_lsn, 0), 0)::bigint, coalesce(confirmed_flush_lsn, '0/0')::text
		FROM pg_replication_slots s WHERE slot_name = $1 AND database = current_database()`,
		[]any{name}, &s.Exists, &s.Active, &s.Lost, &s.Held, &s.confirmed)
	if err != nil {
		return s, fmt.Errorf("look at slot %s: %w", name, err)
	}
	return s, nil
}

// Inspect asks the source about an Extract's slot, whether the Extract runs or not.
func Inspect(ctx context.Context, cfg Config) (Slot, error) {
	return using(ctx, cfg.Source, func(db *database) (Slot, error) { return db.slot(ctx, db.slotName(cfg.Group)) })
}

// place says where an Extract lives, for the comment on its publication.
func (c Config) place() string {
	host, _ := os.Hostname()
	return fmt.Sprintf("cairn Extract %s writing %s:%s, ", c.Group, host, c.Trail)
}

func (c Config) comment(token string) string { return c.place() + "token " + token }

// placed says whether a publication was made for this trail on this host.
func (c Config) placed(p publication) bool { return strings.HasPrefix(p.comment, c.place()) }

// owns says whether a publication was made by the Extract with this record.
func (r record) owns(p publication) bool {
	return r.Token != "" && strings.HasSuffix(p.comment, " token "+r.Token)
}

// Drop removes a stopped Extract's slot and publication, if it has them, and
// leaves those of another Extract of its name. The trail stays.
func Drop(ctx context.Context, cfg Config) error {
	_, err := using(ctx, cfg.Source, func(db *database) (Slot, error) { return Slot{}, drop(ctx, db, cfg) })
	return err
}

func drop(ctx context.Context, db *database, cfg Config) error {
	rec, err := readRecord(cfg.Trail)
	if err != nil {
		return err
	}
	var p publication
	if err := p.read(ctx, db, db.slotName(cfg.Group)); err != nil {
		return fmt.Errorf("look at the publication: %w", err)
	}
	ran := rec.Slot == p.name && !rec.Deleted
	if rec.owns(p) || cfg.placed(p) || ran && !p.exists {
		if err := db.dropSlotAndPublication(ctx, p.name); err != nil {
			return err
		}
	}
	if rec.Group != cfg.Group {
		return nil
	}
	return errors.Join(record{Group: cfg.Group, Deleted: true}.write(cfg.Trail), clearRequests(cfg.Trail))
}

func (db *database) dropSlotAndPublication(ctx context.Context, name string) error {
	err := whileInUse(ctx, func() error {
		return db.do(ctx, `SELECT pg_drop_replication_slot(slot_name) FROM pg_replication_slots WHERE slot_name = $1`, name)
	})
	if err != nil {
		return fmt.Errorf("drop slot %s: %w", name, err)
	}
	if err := db.do(ctx, "DROP PUBLICATION IF EXISTS "+quote(name)); err != nil {
		return fmt.Errorf("drop publication %s: %w", name, err)
	}
	return nil
}

// afresh is the way out of every state in which changes may have been missed.
func (c Config) afresh() string {
	return fmt.Sprintf("to load every table again from a new slot, run: cairn reload %s --all", c.Group)
}

// slotFault says why a slot cannot continue a trail that is complete up to resume.
func (c Config) slotFault(s Slot, resume lsn) error {
	switch {
	case !s.Exists:
		return refuse("replication slot %s is gone from the source, and with it the changes after %s; %s", s.Name, resume, c.afresh())
	case s.Lost:
		return refuse("the source has invalidated replication slot %s (see max_slot_wal_keep_size), so the changes after %s "+
			"are lost; %s", s.Name, resume, c.afresh())
	case s.confirmed > resume:
		return refuse("replication slot %s is at %s, ahead of trail %s, which ends at %s: the trail has lost data, or something "+
			"else has read the slot; put the newer trail files back or, %s", s.Name, s.confirmed, c.Trail, resume, c.afresh())
	}
	return nil
}

// lockTrail opens the trail for writing, which only one process can.
func (c Config) lockTrail() (*trail.Writer, error) {
	w, err := trail.OpenWriter(c.Trail, trail.WriterOptions{FileSize: c.Params.FileBytes.Value})
	if errors.Is(err, trail.ErrLocked) {
		return nil, busy("%w", err)
	}
	return w, err
}
