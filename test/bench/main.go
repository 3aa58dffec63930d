// Command bench measures the built cairn against PostgreSQL's own subscriber,
// on the same two private servers in the same run, and prints Markdown tables.
// Every run's target is checked against the source. docs/performance.md has the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

// options are the command line.
type options struct {
	cairn  string
	rounds int
	// only selects workloads and measures by name, and skip drops peers by name.
	only, skip *regexp.Regexp
	// params are extra lines for every Replicat.
	params string
}

// section is one table of results.
type section struct {
	name string
	run  func(*lab) error
}

var sections = []section{
	{"drain", func(l *lab) error { return l.compare(mainWorkloads, l.mainPeers) }},
	{"adverse", (*lab).adverse},
	{"shapes", func(l *lab) error { return l.compare(shapeWorkloads, l.shapePeers) }},
	{"trail", (*lab).trailMeasures},
	{"limits", (*lab).limits},
}

func main() {
	var o options
	flag.StringVar(&o.cairn, "cairn", "bin/cairn", "the binary to measure")
	flag.IntVar(&o.rounds, "rounds", 3, "interleaved runs of each peer, of which the median counts")
	flag.StringVar(&o.params, "params", "", "extra lines for every Replicat's parameter file")
	only := flag.String("only", "", "regular expression for the workloads and measures to run")
	skip := flag.String("skip", "^$", "regular expression for the peers to leave out")
	flag.Usage = func() {
		fmt.Fprintln(os.Stderr, "usage: bench [flags] [drain] [adverse] [shapes] [trail] [limits]\nThe default is drain.")
		flag.PrintDefaults()
	}
	flag.Parse()
	if err := run(o, *only, *skip, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(o options, only, skip string, names []string) (err error) {
	if o.only, err = regexp.Compile(only); err != nil {
		return err
	}
	if o.skip, err = regexp.Compile(skip); err != nil {
		return err
	}
	for _, name := range names {
		if !slices.ContainsFunc(sections, func(s section) bool { return s.name == name }) {
			return fmt.Errorf("there is no section %q", name)
		}
	}
	if len(names) == 0 {
		names = []string{"drain"}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	l, err := openLab(ctx, o)
	if err != nil {
		return err
	}
	defer l.close()
	for _, s := range sections {
		if !slices.Contains(names, s.name) {
			continue
		}
		fmt.Printf("\n## %s\n\n", s.name)
		if err := s.run(l); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

func printHeader(cells ...string) {
	printRow(cells...)
	fmt.Println(strings.Repeat("|---", len(cells)) + "|")
}

func printRow(cells ...string) { fmt.Println("| " + strings.Join(cells, " | ") + " |") }
