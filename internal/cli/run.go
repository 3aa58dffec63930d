package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/apply"
	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/metrics"
	"github.com/cairn-cdc/cairn/internal/systemd"
	"github.com/cairn-cdc/cairn/trail"
)

func newRunCommand(a *app) *cobra.Command {
	var (
		options     group.Options
		start       startFlags
		metricsAddr string
	)
	cmd := &cobra.Command{
		Use:   "run GROUP",
		Short: "Run an Extract or a Replicat in the foreground",
		Long: `Run a group in the foreground, with its log on standard error.

SIGTERM and Ctrl-C stop it at the end of its transaction, or roll that back
after 10 seconds. SIGHUP reloads its parameters. If another process owns the
group, this one waits as a standby.`,
		Example: `  cairn run rep1
  cairn run rep1 --once
  cairn run rep1 --after-csn 0/16B3748 --metrics-addr 127.0.0.1:9300`,
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: a.completeGroups,
		RunE: func(cmd *cobra.Command, args []string) error {
			g, err := group.Named(a.home(), args[0])
			if err != nil {
				return setupError{err}
			}
			if options.Start, err = start.options(); err != nil {
				return err
			}
			if metricsAddr != "" {
				// They are served until the run has ended, which may be after the request to stop.
				serving, stopServing := context.WithCancel(context.Background())
				defer stopServing()
				if _, err := metrics.Serve(serving, metricsAddr, metrics.Only(g)); err != nil {
					return setupError{err}
				}
			}
			hangups := make(chan os.Signal, 1)
			signal.Notify(hangups, syscall.SIGHUP)
			signal.Ignore(syscall.SIGPIPE) // a log whose reader has gone must not end the group
			options.Refresh, options.Log = hangups, cmd.ErrOrStderr()
			if options.Once && isTerminal(options.Log) {
				bar := showProgress(cmd.Context(), options.Log, g)
				defer bar.close()
				options.Log = bar
			}
			systemd.Notify(cmd.Context(), func() { _, _ = g.Life(cmd.Context()) })
			return asExit(g.Run(cmd.Context(), options))
		},
	}
	cmd.Flags().BoolVar(&options.Once, "once", false,
		"do all that is waiting now, then exit; wait up to 30s for another owner or an outage")
	cmd.Flags().BoolVar(&options.UnlessRunning, "unless-running", false,
		"exit at once if the group has a process in this home, instead of standing by")
	cmd.Flags().StringVar(&metricsAddr, "metrics-addr", "", "serve the group's /metrics and /healthz at `HOST:PORT`")
	start.define(cmd)
	return cmd
}

// startFlags are the options that run and start share.
type startFlags struct {
	apply.Start
	at, after string
}

func (f *startFlags) define(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.BoolVar(&f.SkipTransaction, "skip-transaction", false, "keep the first transaction as discards, instead of applying it")
	flags.StringVar(&f.at, "at-csn", "", "pass over the transactions before this `CSN`")
	flags.StringVar(&f.after, "after-csn", "", "pass over the transactions up to and including this `CSN`")
	flags.BoolVar(&f.NoFilterDuplicates, "no-filter-dup-transactions", false, "apply again what an alter moved back over")
	cmd.MarkFlagsMutuallyExclusive("skip-transaction", "at-csn", "after-csn")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if flags.Changed("at-csn") && f.at == "" || flags.Changed("after-csn") && f.after == "" {
			return errors.New("the CSN is empty")
		}
		return nil
	}
}

func (f *startFlags) options() (start apply.Start, err error) {
	start = f.Start
	if f.at != "" {
		start.AtCSN, err = trail.ParseCSN(f.at)
	} else if f.after != "" {
		start.AfterCSN, err = trail.ParseCSN(f.after)
	}
	if err != nil {
		return start, setupError{err}
	}
	return start, nil
}
