package group

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/cairn-cdc/cairn/internal/capture"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/statefile"
	"github.com/cairn-cdc/cairn/trail"
)

// Reader is a Replicat's need of a trail. One that reads a trail outside its
// home leaves this record beside the trail, as its mark, for whoever purges it.
type Reader struct {
	Group string    `json:"group"`
	Home  home.Home `json:"home"`
	Host  string    `json:"host"`
	// Seqno is the first file that it needs of the trail with the identity Trail.
	Seqno int64    `json:"seqno"`
	Trail trail.ID `json:"trail_id"`
	// Mark is the path of the mark, for a reader that is known only by that.
	Mark string `json:"-"`
}

// RealPrefix returns the one spelling of a trail's prefix, however links lead to its folder.
func RealPrefix(prefix string) string {
	if dir, err := filepath.EvalSymlinks(filepath.Dir(prefix)); err == nil {
		return filepath.Join(dir, filepath.Base(prefix))
	}
	return prefix
}

// Readers returns the Replicats that read a trail, running or not: those of a
// home, those of the home that holds the trail, and those that left a mark. It
// fails if some group may be a reader and cannot be asked.
func Readers(ctx context.Context, h home.Home, prefix string) ([]Reader, error) {
	prefix = RealPrefix(prefix)
	homes := map[home.Home]bool{h: true}
	for dir := filepath.Dir(prefix); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if isHome(home.Home(dir)) {
			homes[home.Home(dir)] = true
			break
		}
	}
	marks, err := readMarks(prefix)
	if err != nil {
		return nil, err
	}
	var readers []Reader
	host, _ := os.Hostname()
	for _, mark := range marks {
		if mark.Host == host && isHome(mark.Home) {
			homes[mark.Home] = true // which also knows of an ALTER or a DELETE since
		} else {
			readers = append(readers, mark)
		}
	}
	for h := range homes {
		found, err := readersIn(ctx, h, prefix)
		if err != nil {
			return nil, err
		}
		readers = append(readers, found...)
	}

	cursor, err := openAtStart(capture.Open(prefix))
	if err != nil {
		return nil, err
	}
	defer cursor.Close()
	for i, r := range readers {
		if r.Trail != "" && r.Trail != cursor.ID() { // its position is in an earlier trail of this name
			readers[i].Seqno = 0
		}
	}
	return readers, nil
}

func openAtStart(t trail.Trail) (trail.Cursor, error) {
	start, err := trail.Start(t)
	if err != nil {
		return nil, err
	}
	return t.Open(start)
}

func isHome(h home.Home) bool {
	_, err := os.Stat(h.Path("dirprm"))
	return err == nil
}

func readersIn(ctx context.Context, h home.Home, prefix string) ([]Reader, error) {
	groups, err := List(h, "*")
	if err != nil {
		return nil, err
	}
	var readers []Reader
	for _, g := range groups {
		s, err := g.Life(ctx)
		if err != nil {
			return nil, err
		}
		settings, err := g.readSettings()
		if settings.Kind() == Extract {
			continue
		} else if err != nil && settings.TrailPath == "" && s.Trail == "" {
			return nil, fmt.Errorf("%s may be a reader, and its parameters do not tell: %w", g, err)
		}
		// The trail that it last read may not be the one that its parameters name now.
		last := s.Trail
		settings.describe(&s)
		for _, path := range []string{last, s.Trail} {
			r := Reader{Group: g.Name, Home: h, Seqno: s.Seqno, Trail: s.TrailID}
			rest, within := strings.CutPrefix(RealPrefix(path), prefix)
			if within && s.SingleFile {
				r.Trail = ""
				_, err := fmt.Sscanf(rest, "%d", &r.Seqno)
				within, rest = err == nil, ""
			}
			if within && rest == "" {
				readers = append(readers, r)
			}
		}
	}
	return readers, nil
}

func marksFolder(prefix string) string { return trail.SidePath(prefix, ".readers") }

func readMarks(prefix string) ([]Reader, error) {
	entries, err := os.ReadDir(marksFolder(prefix))
	if err != nil && !errors.Is(err, os.ErrNotExist) {
		return nil, err
	}
	var marks []Reader
	for _, e := range entries {
		if strings.HasPrefix(e.Name(), ".") {
			continue // one that is being written
		}
		path := filepath.Join(marksFolder(prefix), e.Name())
		mark, err := statefile.Read[Reader](path)
		if err != nil {
			return nil, err
		}
		mark.Mark = path
		marks = append(marks, mark)
	}
	return marks, nil
}

// mark keeps the process's mark up to date. It writes only beside a trail of
// cairn's own, and a standby has no mark, as the owner's stands for the group.
// The caller holds files and the seat.
func (p *process) mark(s Status) {
	r := Reader{Group: p.Name, Home: p.Home, Host: s.Host, Seqno: s.Seqno, Trail: s.TrailID}
	if s.State == Standby {
		r = Reader{}
	}
	if r == p.marked || s.Kind != Replicat || s.Trail == "" || s.SingleFile {
		return
	}
	realHome, _ := filepath.EvalSymlinks(string(p.Home))
	if strings.HasPrefix(RealPrefix(s.Trail), realHome+"/") || !trail.HadWriter(s.Trail) {
		return
	}
	p.marked = r
	place := sha256.Sum256([]byte(s.Host + ":" + string(p.Home)))
	path := filepath.Join(marksFolder(s.Trail), fmt.Sprintf("%s.%x", p.Name, place[:6]))
	if s.State == Standby {
		_ = os.Remove(path) // if it stays, it only keeps files longer
	} else if err := statefile.Write(path, r); err != nil {
		p.log.Warn("a manager in another home may purge files that this group needs: " + err.Error())
	}
}
