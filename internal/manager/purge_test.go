package manager

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/statefile"
	"github.com/cairn-cdc/cairn/trail"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is a home whose trail dirdat/aa has the files 0 to 6, and whose Replicat rep1 is at file 4.
type site struct {
	t      *testing.T
	home   home.Home
	prefix string
}

func newSite(t *testing.T) site {
	h := home.At(filepath.Join(t.TempDir(), "odd [home]"))
	s := site{t, h, h.Path("dirdat/aa")}
	w, err := trail.OpenWriter(s.prefix, trail.WriterOptions{FileSize: 1024})
	must(t, err)
	for files := []trail.File{}; len(files) < 7; files, _ = trail.Files(s.prefix) {
		must(t, w.Heartbeat(trail.Txn{Time: time.Now()}))
	}
	must(t, w.Close())
	must(t, os.Mkdir(h.Path("dirprm"), 0o700))
	s.replicat("rep1", "EXTTRAIL dirdat/aa", group.Place{Seqno: 4})
	return s
}

func (s site) replicat(name, trailLine string, at group.Place) {
	must(s.t, os.WriteFile(s.home.Path("dirprm/"+name+".prm"), fmt.Appendf(nil, "REPLICAT %s\n%s\n", name, trailLine), 0o600))
	must(s.t, statefile.Cache(s.home.Path("dirchk/"+name+".status"), group.Status{Place: at}))
}

func TestPurgeKeepsWhatIsNeeded(t *testing.T) {
	at := func(seqno int64) group.Place { return group.Place{Seqno: seqno} }
	for name, c := range map[string]struct {
		rules   string
		arrange func(site)
		oldest  int64
		problem string
	}{
		"the reader's file":  {oldest: 4},
		"MINKEEPFILES":       {rules: ", MINKEEPFILES 5", oldest: 2},
		"overlapping rules":  {rules: "\nPURGEOLDEXTRACTS dirdat/aa, MINKEEPFILES 6", oldest: 1},
		"the newest file":    {arrange: func(s site) { s.replicat("rep1", "EXTTRAIL dirdat/aa", at(99)) }, oldest: 6},
		"a slower reader":    {arrange: func(s site) { s.replicat("rep2", "EXTTRAIL dirdat/aa", at(2)) }, oldest: 2},
		"another trail's":    {arrange: func(s site) { s.replicat("rep2", "EXTTRAIL dirdat/aab", at(0)) }, oldest: 4},
		"a reader of a file": {arrange: func(s site) { s.replicat("rep2", "EXTFILE dirdat/aa000000003", at(0)) }, oldest: 3},
		"MINKEEPHOURS": {rules: ", MINKEEPHOURS 1", oldest: 1, arrange: func(s site) {
			must(s.t, os.Chtimes(s.prefix+"000000000", time.Time{}, time.Now().Add(-2*time.Hour)))
		}},
		"a reader through a link": {oldest: 1, arrange: func(s site) {
			must(s.t, os.Symlink("dirdat", s.home.Path("link")))
			s.replicat("rep2", "EXTTRAIL link/aa", at(1))
		}},
		"a trail made anew": {oldest: 0, arrange: func(s site) {
			s.replicat("rep1", "EXTTRAIL dirdat/aa", group.Place{Seqno: 4, TrailID: "earlier"})
		}},
		"a reader on another host": {oldest: 3, problem: "far of /srv on elsewhere", arrange: func(s site) {
			mark := group.Reader{Group: "far", Home: "/srv", Host: "elsewhere", Seqno: 3}
			must(s.t, statefile.Cache(s.home.Path("dirdat/.aa.readers/far"), mark))
		}},
		"no reader": {oldest: 0, problem: "no Replicat", arrange: func(s site) {
			must(s.t, os.Remove(s.home.Path("dirprm/rep1.prm")))
		}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			if c.arrange != nil {
				c.arrange(s)
			}
			trails := retentions(s.home, parseSettings(t, "PURGEOLDEXTRACTS dirdat/a*"+c.rules))
			if len(trails) != 1 {
				t.Fatalf("trails = %v", trails)
			}
			for prefix, keep := range trails {
				_, err := purge(t.Context(), s.home, prefix, keep)
				if (err == nil) != (c.problem == "") || !strings.Contains(fmt.Sprint(err), c.problem) {
					t.Errorf("error = %v, want %q", err, c.problem)
				}
			}
			if files, _ := trail.Files(s.prefix); files[0].Seqno != c.oldest || files[len(files)-1].Seqno != 6 {
				t.Errorf("files left: %v, want %d to 6", files, c.oldest)
			}
		})
	}
}
