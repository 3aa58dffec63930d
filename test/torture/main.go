// Command torture runs a seeded campaign of faults against the built cairn, and
// checks after each that nothing was lost or doubled. docs/testing.md has the method.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"os/signal"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"syscall"
	"time"
)

// worldLife is how many faults a world takes at most, which keeps its tables, and so each check, small.
const worldLife = 50

// options are the command line.
type options struct {
	cairn          string
	seed           uint64
	faults, worlds int
	only           string
	verbose        bool
}

func main() {
	var o options
	flag.StringVar(&o.cairn, "cairn", "bin/cairn", "the binary to torture")
	flag.Uint64Var(&o.seed, "seed", uint64(time.Now().Unix()), "decides the faults, their order and their details")
	flag.IntVar(&o.faults, "faults", 1000, "how many to inject; each kind comes at least once")
	flag.IntVar(&o.worlds, "worlds", 6, "how many worlds run side by side")
	flag.StringVar(&o.only, "only", "", "regular expression for the kinds of fault to inject")
	flag.BoolVar(&o.verbose, "v", false, "print each fault")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	_, err := run(ctx, os.Stdout, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "torture:", err)
		os.Exit(1)
	}
}

// score is how one kind of fault went.
type score struct {
	// stopped counts the passed faults at which cairn stopped, named the cause, and was repaired.
	passed, stopped, failed int
	took                    time.Duration
}

// campaign is one run.
type campaign struct {
	options
	// mountable is nil if small file systems can be mounted.
	mountable error

	mu     sync.Mutex
	out    io.Writer
	scores map[string]score
}

func run(ctx context.Context, out io.Writer, o options) (c *campaign, err error) {
	if o.worlds < 1 {
		return nil, errors.New("-worlds must be at least 1")
	}
	c = &campaign{options: o, out: out, mountable: tryMount(), scores: map[string]score{}}
	if c.cairn, err = filepath.Abs(o.cairn); err != nil {
		return nil, err
	}
	kinds, err := c.kinds()
	if err != nil {
		return nil, err
	}
	began, lives := time.Now(), c.deal(kinds)
	c.printf("Seed %d, %d worlds, %d at a time\n", c.seed, len(lives), c.worlds)
	errs, seats := make([]error, len(lives)), make(chan struct{}, c.worlds)
	var running sync.WaitGroup
	for i, faults := range lives {
		seats <- struct{}{}
		running.Go(func() {
			errs[i] = c.live(ctx, i, faults)
			<-seats
		})
	}
	running.Wait()
	return c, errors.Join(append(errs, c.summarize(time.Since(began)))...)
}

// kinds returns the kinds that are asked for and can be injected here.
func (c *campaign) kinds() ([]fault, error) {
	only, err := regexp.Compile(c.only)
	if err != nil {
		return nil, err
	}
	kinds := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return !only.MatchString(f.name) || c.leavesOut(f) })
	if len(kinds) == 0 {
		return nil, fmt.Errorf("no fault that can be injected here matches %q", c.only)
	}
	return kinds, nil
}

func (c *campaign) leavesOut(f fault) bool { return f.mounts && c.mountable != nil }

// deal draws each kind once and the rest by weight, and gives each world its faults.
func (c *campaign) deal(kinds []fault) [][]fault {
	var urn []fault
	for _, f := range kinds {
		urn = append(urn, slices.Repeat([]fault{f}, f.weight)...)
	}
	random, drawn := rand.New(rand.NewPCG(c.seed, 0)), slices.Clone(kinds)
	for len(drawn) < c.faults {
		drawn = append(drawn, urn[random.IntN(len(urn))])
	}
	// The rare kinds are the slow ones, and dealing them first spreads them evenly.
	slices.SortStableFunc(drawn, func(a, b fault) int { return a.weight - b.weight })
	rounds := (len(drawn)-1)/(c.worlds*worldLife) + 1
	lives := make([][]fault, min(rounds*c.worlds, len(drawn)))
	for i, f := range drawn {
		lives[i%len(lives)] = append(lives[i%len(lives)], f)
	}
	for _, life := range lives {
		random.Shuffle(len(life), func(i, j int) { life[i], life[j] = life[j], life[i] })
	}
	return lives
}

// live puts a world through its faults. After a failure it goes on in a new one.
func (c *campaign) live(ctx context.Context, number int, faults []fault) error {
	random := rand.New(rand.NewPCG(c.seed, uint64(number)+1))
	for len(faults) > 0 && ctx.Err() == nil {
		w, err := newWorld(ctx, c, random)
		if err != nil {
			return fmt.Errorf("make world %d: %w", number, err)
		}
		for err == nil && len(faults) > 0 {
			began := time.Now()
			if err = w.suffer(faults[0]); ctx.Err() == nil {
				c.record(number, w, faults[0], time.Since(began), err)
			}
			faults = faults[1:]
		}
		w.close()
	}
	return ctx.Err()
}

func (c *campaign) record(number int, w *world, f fault, took time.Duration, err error) {
	switch {
	case err != nil:
		c.printf("FAILED world %d, %s %v: %v\n  %s\n", number, f.name, w.notes, err, w.keepEvidence())
	case c.verbose:
		c.printf("world %d, %s %v: %.1f s\n", number, f.name, w.notes, took.Seconds())
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.scores[f.name]
	s.took += took
	if err != nil {
		s.failed++
	} else if s.passed++; w.repaired {
		s.stopped++
	}
	c.scores[f.name] = s
}

func (c *campaign) printf(format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	fmt.Fprintf(c.out, format, args...)
}

func (c *campaign) summarize(took time.Duration) error {
	c.printf("\n| Fault | Passed | Of those, stopped and repaired | Failed | Seconds each |\n|---|---|---|---|---|\n")
	passed, failed := 0, 0
	for _, f := range faults {
		if s, ok := c.scores[f.name]; ok {
			c.printf("| %s | %d | %d | %d | %.1f |\n", f.name, s.passed, s.stopped, s.failed, s.took.Seconds()/float64(s.passed+s.failed))
			passed, failed = passed+s.passed, failed+s.failed
		}
	}
	c.printf("\n%d faults in %s: %d passed, %d failed.\n", passed+failed, took.Round(time.Second), passed, failed)
	for _, f := range faults {
		if c.leavesOut(f) {
			c.printf("LEFT OUT: %s, as no tmpfs can be mounted (%v)\n", f.name, c.mountable)
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d failed with -seed %d", failed, c.seed)
	}
	return nil
}
