package metrics

import (
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/home"
	"github.com/cairn-cdc/cairn/internal/statefile"
	"github.com/cairn-cdc/cairn/internal/stats"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestOddNamesAndUnreadableFilesSpoilNoScrape(t *testing.T) {
	h := home.At(t.TempDir())
	must(t, os.Mkdir(h.Path("dirprm"), 0o700))
	for _, name := range []string{"odd", "newer"} {
		must(t, os.WriteFile(h.Path("dirprm/"+name+".prm"), nil, 0o600))
	}
	table := stats.Table{Source: "s.a\"} 1\nforged 1", Target: "s.t", Total: apply.Counts{Inserts: 7}}
	must(t, statefile.Cache(h.Path("dirchk/odd.stats"), stats.Snapshot{Tables: []stats.Table{table}}))
	must(t, os.WriteFile(h.Path("dirchk/newer.status"), []byte(`{"version":99}`), 0o600))

	addr, err := Serve(t.Context(), ":0", Home(h))
	must(t, err)
	if !strings.HasPrefix(addr, "127.0.0.1:") {
		t.Fatalf("an address with no host listens on %s", addr)
	}
	resp, err := http.Get("http://" + addr + "/metrics")
	must(t, err)
	defer resp.Body.Close()
	page, err := io.ReadAll(resp.Body)
	must(t, err)
	for _, want := range []string{
		`cairn_operations_total{group="odd",op="insert",source_table="s.a\"} 1\nforged 1",target_table="s.t"} 7`,
		`cairn_state{group="odd",status="STOPPED",substatus=""} 1`,
		`cairn_status_readable{group="odd"} 1`,
		`cairn_status_readable{group="newer"} 0`,
	} {
		if !strings.Contains(string(page), "\n"+want+"\n") {
			t.Errorf("no line %s in:\n%s", want, page)
		}
	}
}
