package test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/cairn-cdc/cairn/internal/pgtest"

	_ "github.com/cairn-cdc/cairn/internal/cli" // so that go test's cache sees changes to the product
)

// binary is the cairn under test.
var binary string

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "cairn-bin-")
	if err == nil {
		defer os.RemoveAll(dir)
		binary = filepath.Join(dir, "cairn")
		err = build(binary)
	}
	if err != nil {
		panic(err)
	}
	m.Run()
}

func build(path string) error {
	if given := os.Getenv("CAIRN_BIN"); given != "" {
		return os.Symlink(given, path)
	}
	if out, err := exec.Command("go", "build", "-ldflags=-w", "-o", path, "../cmd/cairn").CombinedOutput(); err != nil {
		return fmt.Errorf("build cairn: %w\n%s", err, out)
	}
	return nil
}

func TestScripts(t *testing.T) {
	areas, err := os.ReadDir("testdata")
	if err != nil {
		t.Fatal(err)
	}
	for _, area := range areas {
		files, _ := filepath.Glob(filepath.Join("testdata", area.Name(), "*.txtar"))
		if len(files) == 0 {
			continue
		}
		t.Run(area.Name(), func(t *testing.T) {
			t.Parallel()
			onEach := func(file string) bool { return strings.HasSuffix(file, ".each.txtar") }
			runScripts(t, slices.DeleteFunc(slices.Clone(files), onEach), "postgres")
			files = slices.DeleteFunc(files, func(file string) bool { return !onEach(file) })
			runScripts(t, files, "postgres")
			runScripts(t, files, "sqlite")
		})
	}
}

// runScripts runs scripts with one kind of database as what the target command makes.
func runScripts(t *testing.T, files []string, kind string) {
	if len(files) == 0 {
		return
	}
	testscript.Run(t, testscript.Params{
		Files: files, Cmds: scriptCommands(),
		Setup: func(env *testscript.Env) error {
			env.Setenv("TARGET_KIND", kind)
			return setup(env)
		},
		Condition: func(name string) (bool, error) {
			if name == "postgres" || name == "sqlite" {
				return name == kind, nil
			}
			return condition(name)
		},
	})
}

// script is the state of one running script.
type script struct {
	*testscript.TestScript
	stdout    string // of the latest command
	printed   bool   // whether the current line has set stdout
	processes map[int]*exec.Cmd
	broker    broker
	databases
}

type scriptKey struct{}

func setup(env *testscript.Env) error {
	s := &script{processes: map[int]*exec.Cmd{}, databases: newDatabases()}
	env.Values[scriptKey{}] = s
	repo, err := filepath.Abs("..")
	if err != nil {
		return err
	}
	env.Setenv("REPO", repo)
	postgres, _ := pgtest.Bin() // a script that needs PostgreSQL fails by itself without it
	env.Setenv("PATH", filepath.Dir(binary)+":"+repo+"/.tools/bin:"+env.Getenv("PATH"))
	env.Setenv("PGBIN", postgres)
	env.Setenv("CAIRN_SAMPLES", os.Getenv("CAIRN_SAMPLES"))
	env.Defer(func() {
		killStartedBy(env.WorkDir)
		if err := s.close(); err != nil {
			env.T().Fatal(err)
		}
	})
	return nil
}

func condition(name string) (bool, error) {
	if name != "samples" {
		return false, errors.New("unknown condition")
	}
	return os.Getenv("CAIRN_SAMPLES") != "", nil
}

// killStartedBy kills the processes that inherited a script's own $WORK. It
// repeats, as a manager may start a group while it is being killed.
func killStartedBy(work string) {
	mark := []byte("\x00WORK=" + work + "\x00")
	for found := true; found; time.Sleep(10 * time.Millisecond) {
		found = false
		files, _ := filepath.Glob("/proc/[0-9]*/environ")
		for _, file := range files {
			if env, err := os.ReadFile(file); err == nil && bytes.Contains(append([]byte{0}, env...), mark) {
				pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file)))
				found = syscall.Kill(pid, syscall.SIGKILL) == nil || found
			}
		}
	}
}

// command is a step of a script. It returns an error where the outcome is not
// the expected one, which ! and eventually may accept; misuse is fatal.
type command struct {
	minArgs int
	run     func(*script, []string) error
}

var commands = map[string]command{
	"cairn":     {0, func(s *script, args []string) error { return s.exec(append([]string{"cairn"}, args...)) }},
	"ggsci":     {1, (*script).ggsci},
	"exits":     {2, (*script).exits},
	"pid":       {1, (*script).pid},
	"signal":    {2, (*script).signal},
	"exited":    {2, (*script).exited},
	"port":      {1, (*script).port},
	"get":       {1, (*script).get},
	"dashboard": {2, (*script).dashboard},
	"pgdb":      {1, (*script).pgdb},
	"target":    {1, (*script).target},
	"pgcluster": {1, (*script).pgcluster},
	"pgctl":     {2, (*script).pgctl},
	"sql":       {2, (*script).sql},
	"rows":      {2, (*script).rows},
	"same":      {3, (*script).same},
	"session":   {3, (*script).session},
	"pgbench":   {1, (*script).pgbench},
	"wal2json":  {1, (*script).wal2json},
	"kafka":     {2, (*script).kafka},
	"produce":   {4, (*script).produce},
	"expire":    {3, (*script).expire},
	"expand":    {1, (*script).expand},
	"json":      {1, (*script).json},

	// testscript has its own of these, which eventually cannot call.
	"exec":   {1, (*script).exec},
	"stdout": {1, func(s *script, args []string) error { return match(args[0], s.stdout) }},
	"stderr": {1, func(s *script, args []string) error { return match(args[0], s.ReadFile("stderr")) }},
	"grep":   {2, (*script).grep},
	"exists": {1, (*script).exists},
}

func scriptCommands() map[string]func(*testscript.TestScript, bool, []string) {
	all := map[string]func(*testscript.TestScript, bool, []string){"eventually": adapt((*script).eventually)}
	for name := range commands {
		all[name] = adapt(func(s *script, args []string) error { return s.step(append([]string{name}, args...)) })
	}
	return all
}

func adapt(run func(*script, []string) error) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		s := ts.Value(scriptKey{}).(*script)
		s.TestScript, s.stdout, s.printed = ts, ts.ReadFile("stdout"), false
		err := run(s, args)
		if s.printed {
			fmt.Fprint(ts.Stdout(), s.stdout)
		}
		if negated {
			err = negate(err)
		}
		ts.Check(err)
	}
}

func negate(err error) error {
	if err == nil {
		return errors.New("unexpected success")
	}
	return nil
}

func (s *script) print(text string) { s.stdout, s.printed = text, true }

// step runs one command, given with its name.
func (s *script) step(words []string) error {
	if len(words) == 0 {
		s.Fatalf("a command is missing")
	}
	if words[0] == "!" {
		return negate(s.step(words[1:]))
	}
	cmd, ok := commands[words[0]]
	if !ok || len(words) <= cmd.minArgs {
		s.Fatalf("%s: unknown command or too few arguments; see go doc ./test", words[0])
	}
	return cmd.run(s, words[1:])
}

// chain runs commands joined by && until one fails.
func (s *script) chain(words []string) error {
	end := slices.Index(words, "&&")
	if end < 0 {
		end = len(words)
	}
	if err := s.step(words[:end]); err != nil {
		return fmt.Errorf("%s: %w", strings.Join(words[:end], " "), err)
	}
	if end == len(words) {
		return nil
	}
	return s.chain(words[end+1:])
}

func (s *script) eventually(words []string) error {
	deadline := time.Now().Add(time.Minute)
	for pause := 20 * time.Millisecond; ; pause = min(pause*5/4, 3*time.Second) {
		if err := s.chain(words); err == nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(pause)
	}
}
