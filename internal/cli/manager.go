package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/internal/group"
	"github.com/cairn-cdc/cairn/internal/manager"
)

func newManagerCommand(a *app) *cobra.Command {
	var options manager.Options
	cmd := &cobra.Command{
		Use:   "manager",
		Short: "Supervise the home's groups, as dirprm/mgr.prm says",
		Long: `Runs the manager in the foreground. It starts groups, restarts those that fail,
runs scheduled jobs, purges trail files, and serves every group's metrics.
The groups keep running when it stops. SIGHUP makes it read mgr.prm again.`,
		Example: `  cairn manager
  cairn manager --metrics-addr 0.0.0.0:9473
  cairn manager start      # in the background`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			file, err := manager.Settings(a.home())
			if err != nil {
				return setupError{err}
			}
			hangups := make(chan os.Signal, 1)
			signal.Notify(hangups, syscall.SIGHUP)
			defer signal.Stop(hangups)
			options.Log, options.Refresh = cmd.ErrOrStderr(), hangups
			return manager.Run(cmd.Context(), a.home(), file, options)
		},
	}
	cmd.Flags().StringVar(&options.MetricsAddr, "metrics-addr", "",
		"serve /metrics and /healthz at HOST:PORT (default METRICSADDR, else "+manager.DefaultMetricsAddr+")")
	cmd.AddCommand(managerStart(a), managerStop(a), managerStatus(a), managerRefresh(a), managerReport(a))
	return cmd
}

func managerStart(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "start", Short: "Start the manager in the background", Example: "  cairn manager start", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if _, err := manager.Settings(a.home()); err != nil {
				return setupError{err}
			}
			info, err := manager.Start(cmd.Context(), a.home())
			if errors.Is(err, manager.ErrRunning) {
				fmt.Fprintf(cmd.OutOrStdout(), "Manager is already running (process %d).\n", info.PID)
				return nil
			} else if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Manager started (process %d).\n", info.PID)
			}
			return err
		},
	}
}

func managerStop(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "stop", Short: "Stop the manager; its groups keep running", Example: "  cairn manager stop", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := manager.Stop(cmd.Context(), a.home())
			if errors.Is(err, manager.ErrNotRunning) {
				fmt.Fprintln(cmd.OutOrStdout(), "Manager is already stopped.")
				return nil
			} else if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), "Manager stopped. Its groups keep running.")
			}
			return err
		},
	}
}

func managerStatus(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "status", Short: "Say whether the manager runs", Example: "  cairn manager status --json", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			info, err := manager.Inspect(cmd.Context(), a.home())
			out := cmd.OutOrStdout()
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(out, info)
			case info.Status != group.Running:
				fmt.Fprintln(out, "Manager is DOWN!")
			case info.MetricsAddr == "":
				fmt.Fprintf(out, "Manager is running (process %d, no metrics).\n", info.PID)
			default:
				fmt.Fprintf(out, "Manager is running (process %d, metrics at http://%s/metrics).\n", info.PID, info.MetricsAddr)
			}
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func managerRefresh(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "refresh", Short: "Have the manager read mgr.prm again", Example: "  cairn manager refresh", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			err := manager.Refresh(cmd.Context(), a.home())
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), "Manager refreshed.")
			}
			return err
		},
	}
}

func managerReport(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "report", Short: "Print the manager's log", Example: "  cairn manager report | tail", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			f, err := os.Open(manager.ReportPath(a.home()))
			if err != nil {
				return fmt.Errorf("read the manager's log: %w", err)
			}
			defer f.Close()
			_, err = io.Copy(cmd.OutOrStdout(), f)
			return err
		},
	}
}
