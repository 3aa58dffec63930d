package test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"
)

// dashboard runs the queries of a Grafana dashboard on a Prometheus, and expects numbers from each.
func (s *script) dashboard(args []string) error {
	var board struct {
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	s.Check(json.Unmarshal([]byte(s.ReadFile(args[0])), &board))
	if len(board.Panels) == 0 {
		return errors.New("the dashboard has no panels")
	}
	variables := strings.NewReplacer("$group", ".*", "$instance", ".*", "$__rate_interval", "2m")
	for _, panel := range board.Panels {
		for _, target := range panel.Targets {
			query := "(" + variables.Replace(target.Expr) + ") >= 0" // which drops NaN
			err := s.get([]string{"http://" + args[1] + "/api/v1/query?query=" + url.QueryEscape(query)})
			if err == nil {
				err = s.json([]string{"data.result.len>0"})
			}
			if err != nil {
				return fmt.Errorf("panel %q: %s: %w", panel.Title, target.Expr, err)
			}
		}
	}
	return nil
}
