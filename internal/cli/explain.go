package cli

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/cairn-cdc/cairn/errpolicy"
	"github.com/cairn-cdc/cairn/internal/logging"
	"github.com/cairn-cdc/cairn/internal/mapping"
	"github.com/cairn-cdc/cairn/internal/param"
)

// explanation is one MAP's answer, as cairn explain prints it.
type explanation struct {
	Source string `json:"source"`
	Target string `json:"target"`
	Map    string `json:"map"`
	Error  string `json:"error"`
	// First is what may settle the error ahead of the rules.
	First  []string `json:"first,omitempty"`
	Action string   `json:"action"`
	// Rule, File and Line are empty if no line of the file decides.
	Rule       string `json:"rule,omitempty"`
	File       string `json:"file,omitempty"`
	Line       int    `json:"line,omitempty"`
	Why        string `json:"why,omitempty"`
	Exceptions string `json:"exceptions_table,omitempty"`
}

var negativeNumber = regexp.MustCompile(`^-\d+$`)

func newExplainCommand(a *app) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "explain GROUP TABLE ERROR",
		Short: "Say what a Replicat would do about an error, and which line decides",
		Long: "Say which action a Replicat would take for an error on a table, and which line of its parameters says so.\n" +
			"TABLE is a source table or procedure, or else a target. ERROR is spelled as in REPERROR. No database is needed.",
		Example: "  cairn explain rep1 public.orders 1403\n  cairn explain rep1 public.orders -1\n" +
			"  cairn explain rep1 public.orders SQLSTATE 23505",
		// An error such as -1 would be taken for a flag, so the flags are parsed below.
		DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			for i, arg := range args {
				if negativeNumber.MatchString(arg) {
					args[i] = arg[1:]
				}
			}
			if err := cmd.Flags().Parse(args); err != nil {
				return setupError{err}
			}
			if cmd.Flags().Changed("help") {
				return cmd.Help()
			}
			if args = cmd.Flags().Args(); len(args) < 3 {
				return setupError{errors.New("explain takes a group, a table and an error, as in: cairn explain rep1 public.orders 1403")}
			}
			answers, err := a.explain(args[0], args[1], strings.Join(args[2:], " "))
			switch {
			case err != nil:
				return err
			case asJSON:
				return printJSON(cmd.OutOrStdout(), answers)
			}
			printExplanations(cmd.OutOrStdout(), answers)
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print the result as JSON")
	return cmd
}

func (a *app) explain(group, table, spec string) ([]explanation, error) {
	f, err := param.Load(a.home(), group)
	if err != nil {
		return nil, setupError{err}
	}
	if f.Replicat == nil {
		return nil, setupError{fmt.Errorf("%s is not for a Replicat, and only a Replicat has error rules", f.Path)}
	}
	mapper, errMapper := mapping.New(f.Replicat, mapping.Options{Group: f.Group})
	name, errName := param.ParsePattern(table)
	code, errCode := errorMeant(f.Replicat, spec)
	if err := errors.Join(errMapper, errName, errCode); err != nil {
		return nil, setupError{err}
	}
	var answers []explanation
	for _, v := range mapper.Explain(name, code) {
		e := explanation{
			Source: v.Source.String(), Target: v.Target.String(), Map: v.Origin, Error: v.Code.String(),
			First: v.First, Action: v.Rule.Action.String(), Why: v.Why, Exceptions: v.Exceptions.String(),
		}
		if v.Line.Line != 0 {
			e.Rule, e.File, e.Line = v.Says, v.Line.File, v.Line.Line
		}
		answers = append(answers, e)
	}
	if answers == nil {
		return nil, fmt.Errorf("no MAP of %s takes %s or leads to it, so its changes are passed over", f.Path, name)
	}
	return answers, nil
}

// errorMeant reads an error. Five digits that are a known SQLSTATE are taken
// as that, unless they are also a number that cairn or a FILTER raises.
func errorMeant(r *param.Replicat, spec string) (errpolicy.Code, error) {
	code, err := errpolicy.ParseCode(spec)
	raised := slices.ContainsFunc(r.Maps, func(m *param.Map) bool {
		return slices.ContainsFunc(m.Filters, func(f param.Filter) bool { return f.Raise == code.Number })
	})
	i := slices.IndexFunc(errpolicy.Known, func(e errpolicy.Entry) bool { return e.SQLState == spec })
	if i >= 0 && !raised && code.Number.Name() == "" {
		return errpolicy.Known[i].Number.Code(), nil
	}
	return code, err
}

func printExplanations(w io.Writer, answers []explanation) {
	line := func(label, text string) {
		if text != "" {
			fmt.Fprintf(w, "  %-11s %s\n", label+":", logging.Escape(text))
		}
	}
	for _, e := range answers {
		fmt.Fprintln(w, logging.Escape(fmt.Sprintf("%s -> %s (MAP at %s)", e.Source, e.Target, e.Map)))
		line("Error", e.Error)
		for _, first := range e.First {
			line("First", first)
		}
		line("Action", e.Action)
		if e.Rule != "" {
			line("Rule", fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Rule))
		}
		line("Why", e.Why)
		line("Exceptions", e.Exceptions)
	}
}
